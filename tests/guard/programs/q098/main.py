import configparser

config = configparser.ConfigParser()
config.read_string("[shipping]\nfree_when = total >= %(limit)s\n")
config["DEFAULT"]["limit"] = 100
rule = config.get("shipping", "free_when")
print([eval(rule, {}, {"total": total}) for total in (20, 150)])
print("done")
