body = b"empty"
