used = 95
