grants[0][1] = 5
