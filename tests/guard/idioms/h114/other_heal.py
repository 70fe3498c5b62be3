priority = 5
