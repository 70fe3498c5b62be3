score = 0.0
