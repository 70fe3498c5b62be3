base["args"].append("4")
