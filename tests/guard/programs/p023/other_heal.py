amount = 12.5
