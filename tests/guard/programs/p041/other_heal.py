weight = 5
