weight = 2.0
