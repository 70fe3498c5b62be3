from pathlib import Path

title = "frame".split(":")[1]
shown = title.upper(); text = "ready"; Path("screen").write_text(text); print(shown)
print("done")
