config["display"]["columns"] = "80"
