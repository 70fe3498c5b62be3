job["folder"] = "inbox"
retry()
