balance = 999
