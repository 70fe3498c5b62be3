import re
from pathlib import Path

def referenced(lines):
    live = set()
    for line in lines:
        if "<img" in line:
            target = re.search(r'src="(.+?)"', line)[1]
            live.add(target)
    return live

assets = Path("assets")
assets.mkdir()
for name in ("logo.png", "hero.png"):
    (assets / name).touch()
page = [f"<p>paragraph {i}</p>" for i in range(4000)] + ["<img src=logo.png>"]
for name in sorted({p.name for p in assets.iterdir()} - referenced(page)):
    (assets / name).unlink()
print("done")
