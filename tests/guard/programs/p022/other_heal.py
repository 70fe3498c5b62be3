percent = 75
