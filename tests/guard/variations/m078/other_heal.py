amount = 30
