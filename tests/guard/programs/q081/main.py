def build_config(defaults, overrides):
    config = {"currency": "EUR"}
    config["discount"] = defaults["discount"]
    config.update(overrides)
    return config

config = build_config({}, {"discount": "total * 0.1"})
for total in (40, 250):
    print(eval(config["discount"], {}, {"total": total}), config["currency"])
print("done")
