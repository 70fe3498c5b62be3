keep = 0
