import configparser
import os

config = configparser.ConfigParser()
config.read_dict({"display": {}, "env": {"build_mode": "fast", "build_arch": "arm"}})
config["display"]["columns"] = 80
print("-" * config.getint("display", "columns"))
for name, value in config["env"].items():
    os.environ[name.upper()] = value
print("done")
