bonus = 10
