job.target = "docs"
