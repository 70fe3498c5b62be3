coverage = 0.0
