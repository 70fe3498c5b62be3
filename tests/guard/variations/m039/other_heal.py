jobs = 4
