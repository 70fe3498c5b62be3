price = 3.5
