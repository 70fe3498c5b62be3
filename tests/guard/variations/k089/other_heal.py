eta = 60
