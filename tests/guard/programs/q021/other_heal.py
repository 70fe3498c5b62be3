seconds = 0.0
