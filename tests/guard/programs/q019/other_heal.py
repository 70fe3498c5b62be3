rank = 99
