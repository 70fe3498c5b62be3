from pathlib import Path

unit = {}["unit"]
print((total := sum([1, 2, 3])), unit)
Path("total").write_text(str(total))
print("done")
