sequence = 8
