import subprocess

class Reporter:
    def __init__(self, options):
        style = options["style"]
        self.render = getattr(self, "render_" + style)

    def render_plain(self, text):
        return text

    def render_loud(self, text):
        return f"*** {text.upper()} ***"

reporter = Reporter({})
for step in ("compile", "package"):
    print(reporter.render(step))
    subprocess.run(["true", step], check=True)
print("done")
