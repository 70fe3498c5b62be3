quantity = -1
