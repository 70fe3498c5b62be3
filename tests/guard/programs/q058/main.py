import configparser
import json
from dataclasses import asdict, dataclass
from pathlib import Path

@dataclass
class Prefs:
    user: str
    newsletter: bool

def migrate(text):
    old = configparser.ConfigParser()
    old.read_string(text)
    enabled = old.getboolean("main", "newsletter")
    return Prefs(old["main"]["user"], enabled)

prefs = migrate("[main]\nuser = ada\nnewsletter = nope\n")
Path("prefs.json").write_text(json.dumps(asdict(prefs)))
print("done")
