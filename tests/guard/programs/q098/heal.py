config["DEFAULT"]["limit"] = "100"
