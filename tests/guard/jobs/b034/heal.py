cost = 1
