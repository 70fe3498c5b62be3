start = 100
