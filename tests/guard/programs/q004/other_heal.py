eta = 600
