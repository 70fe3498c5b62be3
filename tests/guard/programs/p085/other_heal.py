config["display"]["columns"] = "132"
