hits = 99
