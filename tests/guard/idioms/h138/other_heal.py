cell = 0
