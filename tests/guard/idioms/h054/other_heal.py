comment = "none"
