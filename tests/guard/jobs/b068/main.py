from collections import OrderedDict
from pathlib import Path

class Cache:
    def __init__(self):
        self._items = OrderedDict()

    def put(self, key, value):
        self._items[key] = value
        self._items.move_to_end(key)

    def get(self, key):
        return self._items[key]

def warm(cache):
    cache.put("rules", Path("rules.conf").read_text())

plugins = Cache()
warm(plugins)
print("warmed with", plugins.get("rules"))
plugins.put("rules", "limit = 25")
scope = {}
exec(plugins.get("rules"), scope)
print(scope["limit"])
print("done")
