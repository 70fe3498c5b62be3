bonus = 0
