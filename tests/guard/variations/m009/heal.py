config["opt"] = "-O"
