length = -1
