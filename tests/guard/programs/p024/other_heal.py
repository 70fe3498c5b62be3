degrees = 21.0
