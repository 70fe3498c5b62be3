import json

class Outdated(Exception):
    pass
def require(version):
    if version < 2:
        raise Outdated()
version = json.loads("{}")["version"]
try:
    require(version)
except Outdated:
    print("old schema")
    exec("migrated = True", {})
print("done")
