import os
from collections import ChainMap

overrides = {}
settings = ChainMap(overrides, {"lang": "C"})
print(overrides["lang"])
os.environ["APP_LANG"] = settings["lang"]
print("done")
