import shutil
from pathlib import Path

base = Path("data.txt")
base.write_text("rows")
sibling = base.with_suffix("bak")
print(sibling.exists(), sibling.parent.joinpath("x").name)
shutil.copyfile(
    base,
    base.with_name("copy.txt"),
)
print("done")
