span = 600
