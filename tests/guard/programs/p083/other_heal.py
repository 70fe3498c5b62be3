row = -1
