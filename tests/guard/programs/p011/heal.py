delay = 30
