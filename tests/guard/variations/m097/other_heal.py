stem = "b"
