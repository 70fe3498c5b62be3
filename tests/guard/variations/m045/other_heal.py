width = 120
