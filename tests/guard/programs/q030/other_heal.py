price = 0.0
