free = 12
