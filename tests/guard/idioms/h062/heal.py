priority = 1
