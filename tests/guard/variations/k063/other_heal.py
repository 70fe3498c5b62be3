last = 0
