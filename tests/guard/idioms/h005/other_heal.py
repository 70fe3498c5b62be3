sample = 1.0
