balance = -10
