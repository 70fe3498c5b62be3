width = 800
