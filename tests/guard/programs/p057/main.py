import os
from types import MappingProxyType

features = {"login": True}
names = MappingProxyType(features).keys()
features["search"] = features["beta"]
os.environ.update(FEATURES=",".join(names))
print("done")
