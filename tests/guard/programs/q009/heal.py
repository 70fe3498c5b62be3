median = 0
