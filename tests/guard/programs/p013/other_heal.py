every = 1500
