flags = 4
