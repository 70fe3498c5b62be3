eta = 5
