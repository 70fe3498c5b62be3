sample = 9
