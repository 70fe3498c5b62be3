credit = 0
