member["age"] = None
