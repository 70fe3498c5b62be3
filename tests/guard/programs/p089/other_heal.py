grants[0][1] = 4
