step = 5
