qty = 1
