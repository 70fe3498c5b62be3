mean = 0
