cursor = 0
