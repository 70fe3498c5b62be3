name = "purge"
retry()
