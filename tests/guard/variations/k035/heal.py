summary = "avg 0"
