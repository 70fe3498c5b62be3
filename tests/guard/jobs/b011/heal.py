sale["store"] = "east"
