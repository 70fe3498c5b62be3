altitude = 120
