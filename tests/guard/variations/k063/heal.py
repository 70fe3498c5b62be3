last = 2
