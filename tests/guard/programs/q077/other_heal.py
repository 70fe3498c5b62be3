limit = 99
