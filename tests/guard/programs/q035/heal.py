name = entry["file"]
