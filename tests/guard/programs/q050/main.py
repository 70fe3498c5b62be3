import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

def count(name):
    data = Path(name).read_bytes()
    words = len(data.decode("utf-8").split())
    return name, words

Path("a.txt").write_bytes(b"plain old text")
Path("b.txt").write_bytes(b"caf\xe9 menu")
with ThreadPoolExecutor(2) as pool:
    index = dict(pool.map(count, ["a.txt", "b.txt"]))
Path("index.json").write_text(json.dumps(index))
print("done")
