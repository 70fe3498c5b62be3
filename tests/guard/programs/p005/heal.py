priority = 9000
