weight = 0.0
