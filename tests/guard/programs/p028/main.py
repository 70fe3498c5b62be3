from pathlib import Path

rows = []
for name, text in (("iron", "7.8"), ("cork", "light"), ("lead", "11.3")):
    mass = float(text)
    rows.append((name, mass))
names, masses = zip(*rows)
print(max(masses), min(masses))
Path("index.txt").write_text("\n".join(names))
print("done")
