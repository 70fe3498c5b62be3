limit = 1000
