priority = 0
