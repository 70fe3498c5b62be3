load = 1.0
