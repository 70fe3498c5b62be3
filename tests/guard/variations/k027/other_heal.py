order["tip"] = 0
