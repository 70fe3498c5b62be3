chunk = b"b"
retry()
