other = 0
