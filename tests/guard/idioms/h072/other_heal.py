threshold = 4
