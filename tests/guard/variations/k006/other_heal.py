qty = 0
