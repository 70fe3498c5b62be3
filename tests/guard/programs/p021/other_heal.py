quantity = 6
