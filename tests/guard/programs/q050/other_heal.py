words = 0
