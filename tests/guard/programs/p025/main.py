import copy
import os
from types import SimpleNamespace

base = SimpleNamespace(name="base", search=["lib"])
staging = copy.copy(base)
staging.name = "staging"
base.search.push("vendor")
os.environ["PLUGIN_DIRS"] = os.pathsep.join(staging.search)
print("done")
