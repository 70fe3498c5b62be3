attempts = 2
