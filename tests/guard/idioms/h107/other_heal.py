score = 85.0
