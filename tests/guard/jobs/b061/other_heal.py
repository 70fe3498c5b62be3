job["folder"] = "archive"
retry()
