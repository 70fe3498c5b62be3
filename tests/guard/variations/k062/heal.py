column = 0
