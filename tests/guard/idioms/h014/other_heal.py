body = b"none"
