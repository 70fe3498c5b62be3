options.jobs = 8
