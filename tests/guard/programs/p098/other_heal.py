seed = 8
