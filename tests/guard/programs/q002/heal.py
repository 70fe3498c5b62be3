balance = 0
