elapsed = 0.0
