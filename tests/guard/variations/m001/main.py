from pathlib import Path

def banner():
    text = Path("motd.txt").read_text()
    return text.title()
print(banner())
Path("seen.txt").write_text("yes")
print("done")
