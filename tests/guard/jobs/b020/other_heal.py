quantity = -5
