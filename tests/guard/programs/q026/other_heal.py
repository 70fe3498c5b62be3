growth = 1.0
