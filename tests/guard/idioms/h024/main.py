from pathlib import Path

front = "clean"
back = "frame".split(":")[1]
front, back = back, front; Path("screen").write_text(front); front = "clean"
print("done")
