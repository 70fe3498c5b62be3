config["ui"]["columns"] = "100"
