quota = 100
