amount = 55
