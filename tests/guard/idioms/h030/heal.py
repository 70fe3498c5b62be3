skip = 2
