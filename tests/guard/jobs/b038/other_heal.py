sale["store"] = "west"
