levels[2] = 30
