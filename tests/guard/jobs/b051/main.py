import configparser
import os

config = configparser.ConfigParser()
config.read_string("[app]\nname = ledger\nzone = UTC\n")

def banner():
    return "{} ({})".format(config.get("app", "name"), config.get("app", "locale"))

def export(option):
    os.environ.update({"LEDGER_" + option.upper(): config.get("app", option)})

print(banner())
export("locale")
print("done")
