collect_ignore = ["cases", "idioms", "variations", "jobs", "programs"]
