seconds = 90.0
