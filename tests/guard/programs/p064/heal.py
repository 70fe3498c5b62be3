altitude = 0
