from pathlib import Path

FOLDERS = {".pdf": "docs"}

class Filer:
    def destination(self, name):
        folder = FOLDERS[Path(name).suffix]
        return Path(folder) / name

    def reserve(self, name):
        self.destination(name).write_text("reserved")

for name in ("docs", "misc"):
    Path(name).mkdir()
filer = Filer()
for name in ("tax.pdf", "song.ogg"):
    filer.reserve(name)
print("done")
