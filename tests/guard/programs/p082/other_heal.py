free = 80
