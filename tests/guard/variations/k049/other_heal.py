levels[2] = 0
