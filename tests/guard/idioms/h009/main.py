import mimetypes
import shutil
from pathlib import Path

Path("data.txt").write_text("rows")
suffix = mimetypes.types_map["weekly"]
shutil.copyfile(
    "data.txt",
    Path("archive/data.txt")
    .relative_to("archive")
    .with_suffix(suffix),
)
print("done")
