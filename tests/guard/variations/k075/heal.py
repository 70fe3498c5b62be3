sequence = 7
