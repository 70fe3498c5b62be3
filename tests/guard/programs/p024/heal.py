degrees = 18.0
