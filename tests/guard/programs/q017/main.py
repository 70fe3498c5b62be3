import json
import shutil
from pathlib import Path

for number in range(1, 5):
    Path("releases", f"r{number}").mkdir(parents=True)
policy = json.loads('{"retain": 2}')
keep = policy["keep"]
newest_first = sorted(Path("releases").iterdir(), reverse=True)
for release in newest_first[keep:]:
    shutil.rmtree(release)
print("done")
