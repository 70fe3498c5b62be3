credit = 100
