load = 0.1
