wanted = "none"
