sample = 4.5
