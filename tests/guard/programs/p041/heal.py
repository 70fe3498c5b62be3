weight = 1
