price = 150
