from collections import OrderedDict
from pathlib import Path

cache = OrderedDict()
for key in ("x", "y", "z"):
    cache[key] = Path(key + ".bin")
    cache[key].touch()
hit = "GET".split()[1]
cache.move_to_end(hit)
_, oldest = cache.popitem(last=False)
oldest.unlink()
print("done")
