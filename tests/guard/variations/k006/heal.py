qty = 12
