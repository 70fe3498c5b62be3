limit = 90
