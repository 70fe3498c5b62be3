import os
from collections import ChainMap

defaults, overrides = {"colour": "auto"}, {"mode": "production"}
settings = ChainMap(overrides, defaults)
profiles = ()
defaults["mode"] = profiles[0]
print("fallback mode", defaults["mode"])
os.environ["APP_MODE"] = settings["mode"]
print("done")
