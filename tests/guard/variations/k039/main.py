import configparser

def save(config):
    with open("app.ini", "w") as out:
        config.write(out)

parser = configparser.ConfigParser()
parser.add_section("ui")
parser["ui"]["width"] = 80
save(parser)
print("done")
