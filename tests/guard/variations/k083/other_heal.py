amount = 0
