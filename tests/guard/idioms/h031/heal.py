extra = 0
