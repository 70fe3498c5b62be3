label = "job"
