delay = 120
