extra = 2
