load = 0.9
