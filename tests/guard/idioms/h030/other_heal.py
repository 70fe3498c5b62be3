skip = 1
