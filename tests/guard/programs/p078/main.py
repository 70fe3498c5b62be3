import subprocess

class Job:
    def __init__(self, name, following):
        self.name = name
        self.following = following

    def __iter__(self):
        yield self.name
        yield from self.following or ()

confirmed = Job("print", Job("staple", None))
head = confirmed
head = Job("draft")
print("preview:", *head)
head = confirmed
for name in head:
    subprocess.run(["echo", name], check=True)
print("done")
