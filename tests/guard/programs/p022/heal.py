percent = 50
