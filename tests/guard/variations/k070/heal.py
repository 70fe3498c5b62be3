missing = 0
