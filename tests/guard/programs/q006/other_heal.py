coverage = 0.95
