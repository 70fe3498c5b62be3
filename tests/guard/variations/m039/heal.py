jobs = 2
