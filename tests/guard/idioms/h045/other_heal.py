seed = 65
