quantity = 12
