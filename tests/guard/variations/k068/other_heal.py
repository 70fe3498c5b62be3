size = 25
