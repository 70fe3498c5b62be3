seed = 7
