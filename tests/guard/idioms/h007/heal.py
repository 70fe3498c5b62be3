speed = 0.0
