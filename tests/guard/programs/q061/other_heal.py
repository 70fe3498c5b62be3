stats["lines"] = 0
