config["opt"] = "-B"
