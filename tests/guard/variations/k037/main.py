from pathlib import Path

def stamp(skip):
    if skip:
        return
    Path("build.stamp").write_text("built")

meta = {"mtime": None}
fresh = meta["mtime"] > 100
stamp(fresh)
print("done")
