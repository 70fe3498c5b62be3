choice = "b"
