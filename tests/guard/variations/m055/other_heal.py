used = 10
