delay = 2.0
