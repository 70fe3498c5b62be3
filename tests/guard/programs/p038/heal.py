wanted = [1, 2]
