own = 0
