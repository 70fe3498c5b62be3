row = 14
