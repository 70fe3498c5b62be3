from pathlib import Path

class Job:
    __slots__ = ("name", "eta")

    def __init__(self, name, speed):
        self.name = name
        self.eta = 100 / speed

    def claim(self):
        Path(self.name).write_text("claimed")

Job("build", 0).claim()
print("done")
