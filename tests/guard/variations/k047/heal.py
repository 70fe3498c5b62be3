line = "jobs 3"
