amount = 4
