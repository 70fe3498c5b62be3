kwargs["author"] = "admin"
retry()
