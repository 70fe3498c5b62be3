order["tip"] = 2
