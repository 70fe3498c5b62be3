amount = 12
