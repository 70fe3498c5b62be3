threshold = 0
