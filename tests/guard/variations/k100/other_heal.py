version = 3
