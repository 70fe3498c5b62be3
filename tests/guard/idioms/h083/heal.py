record["age"] = 0
