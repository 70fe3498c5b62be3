delay = 0.5
