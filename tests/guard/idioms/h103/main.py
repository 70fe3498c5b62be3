from pathlib import Path

def add(total, amount):
    return total + amount

weight = float("heavy")
weighted = plain = 0
for turn in range(3000):
    weighted = add(weighted, turn * weight)
    plain = add(plain, turn)
print(weighted)
Path("plain").write_text(str(plain))
print("done")
