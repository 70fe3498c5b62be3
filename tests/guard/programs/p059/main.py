from pathlib import Path

front, back = list("...."), list("#..#")
front = ["?"] * "4"
for frame in range(3001):
    front, back = back, front
print("hidden", "".join(back))
Path("screen.txt").write_text("".join(front))
print("done")
