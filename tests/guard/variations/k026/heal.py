wanted = "b"
