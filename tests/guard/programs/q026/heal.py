growth = 0.0
