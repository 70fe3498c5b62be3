record["age"] = 36
