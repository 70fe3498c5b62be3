rate = 0
