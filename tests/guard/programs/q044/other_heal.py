age = 0
