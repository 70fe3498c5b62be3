qty = 3
