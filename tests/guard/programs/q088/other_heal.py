quota = 1000
