every = 1000
