from pathlib import Path

class Volume:
    options = {"mode": 0o755}

    def __init__(self, name):
        self.path = Path(name)
        self.path.mkdir()
        self.options = dict(self.options)

    def configure(self, text):
        self.options["mode"] = int(text, 8)

    def mount(self):
        self.path.chmod(self.options["mode"])

private, public = Volume("private"), Volume("public")
private.configure("u=rwx")
print(private.options)
public.mount()
print("done")
