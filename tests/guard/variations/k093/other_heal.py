suffix = "2"
