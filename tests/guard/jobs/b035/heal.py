flags = 0
