config["discount"] = "0"
