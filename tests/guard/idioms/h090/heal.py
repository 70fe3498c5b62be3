quota = 10
