sample = 45.0
