suffix = "1"
