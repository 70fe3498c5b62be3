kwargs["author"] = "unknown"
retry()
