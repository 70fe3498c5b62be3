level = 6
