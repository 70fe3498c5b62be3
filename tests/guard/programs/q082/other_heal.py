key = 7
