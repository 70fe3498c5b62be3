cell = 1
