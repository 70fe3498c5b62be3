import tomllib
from collections import ChainMap
from pathlib import Path

def load_settings(text, overrides):
    document = tomllib.loads(text)
    defaults = {"title": "Weekly"}
    defaults["output"] = document["paths"]["output"]
    return ChainMap(overrides, document.get("report", {}), defaults)

flags = {"title": "Monthly"}
settings = load_settings('[report]\nfooter = "internal"\n', flags)
Path(settings["output"]).write_text(settings["title"] + "\n" + settings["footer"])
print("done")
