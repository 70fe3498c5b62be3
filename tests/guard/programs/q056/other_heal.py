preview["args"].append("--retries=0")
