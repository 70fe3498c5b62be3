number = 0
