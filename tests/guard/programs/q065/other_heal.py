member["age"] = 40
