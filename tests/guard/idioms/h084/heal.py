config["ui"]["columns"] = "80"
