priority = 9
