speed = 1.0
