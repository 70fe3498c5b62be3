width = 0
