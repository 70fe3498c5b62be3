rank = 0
