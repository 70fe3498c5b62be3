mass = 0.0
