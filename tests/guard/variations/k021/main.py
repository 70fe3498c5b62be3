import collections

def check(config):
    return eval(config["rule"], {})

defaults = {"rule": "False"}
config = collections.ChainMap({"rule": "2 > 1"}, defaults)
vendor = {}
defaults["rule"] = vendor["rule"]
print(check(config))
print("done")
