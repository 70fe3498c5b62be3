sample = 0.0
