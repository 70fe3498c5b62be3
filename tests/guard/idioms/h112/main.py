import os
from collections import ChainMap

base = ChainMap({"mode": "prod"})
local = base.new_child()
local["mode"] = [][0]
print(local["mode"])
os.environ["APP_MODE"] = base["mode"]
print("done")
