options.jobs = 2
