request["agent"] = "unknown"
