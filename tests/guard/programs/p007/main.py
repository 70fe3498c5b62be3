import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

def resize(size, *, scale):
    return [side * scale for side in size]

scale = int("2x")
with ThreadPoolExecutor(2) as pool:
    sizes = list(pool.map(partial(resize, scale=scale), [(16, 16), (32, 24)]))
Path("icons.json").write_text(json.dumps(sizes))
print("done")
