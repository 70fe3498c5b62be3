level = 9
