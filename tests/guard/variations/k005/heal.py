age = 1
