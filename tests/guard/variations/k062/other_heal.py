column = 1
