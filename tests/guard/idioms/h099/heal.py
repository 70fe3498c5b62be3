sample = 0
