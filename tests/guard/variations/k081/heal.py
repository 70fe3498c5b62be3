base["args"].append("3")
