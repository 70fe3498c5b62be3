from pathlib import Path

class Release:
    def __init__(self, name, number):
        self.name, self.number = name, number

    def __lt__(self, other):
        return self.number < other.number

latest = max([Release("stable", 2), Release("nightly", None)])
Path("LATEST").write_text(latest.name)
print("done")
