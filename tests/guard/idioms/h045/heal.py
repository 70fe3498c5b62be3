seed = 32
