config["discount"] = "total"
