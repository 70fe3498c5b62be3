line = "jobs 0"
