eta = 0
