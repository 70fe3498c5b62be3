import configparser
import os

config = configparser.ConfigParser()
config.read_string("[app]\nlogs = logs-%(version)s\n")
section = config["app"]
config.set("app", "version", 2)
os.mkdir(section["logs"])
print("done")
