config["DEFAULT"]["limit"] = "5"
