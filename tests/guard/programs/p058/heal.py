balance = 10
