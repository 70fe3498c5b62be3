seed = 1
