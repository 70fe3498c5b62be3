elapsed = 1.5
