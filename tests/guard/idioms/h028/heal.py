length = 0
