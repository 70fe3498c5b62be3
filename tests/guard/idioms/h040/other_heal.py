limit = 5000
