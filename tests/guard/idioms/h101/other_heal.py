chunk = b""
retry()
