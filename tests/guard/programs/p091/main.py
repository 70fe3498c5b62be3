import shutil
from pathlib import Path
from releases import Release

folders = ["1.2", "nightly", "1.10"]
for folder in folders:
    Path(folder).mkdir()
shutil.rmtree(min(map(Release, folders)).folder)
print("done")
