job.target = "all"
