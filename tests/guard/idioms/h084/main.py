import configparser
import os

config = configparser.ConfigParser()
config.read_string("[paths]\nlogs = logs\n[ui]\n")
config["ui"]["columns"] = 80
os.mkdir(config["paths"]["logs"])
print("done")
