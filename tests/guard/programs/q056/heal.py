preview["args"].append("--retries=3")
