quantity = 0
