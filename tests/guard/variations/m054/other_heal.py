keep = 2
