cost = 10
