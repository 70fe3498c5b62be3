from pathlib import Path

count = 0
for raw in ["1", "2", "x", "4"]:
    print(int(raw))
    count += 1
Path("count").write_text(str(count))
print("done")
