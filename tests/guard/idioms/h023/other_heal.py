factor = 1.0
