missing = 1
