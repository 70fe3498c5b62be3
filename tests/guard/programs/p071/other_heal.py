price = 175
