request["agent"] = "-"
