amount = 0.0
