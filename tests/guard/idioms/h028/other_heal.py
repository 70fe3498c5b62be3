length = 4
