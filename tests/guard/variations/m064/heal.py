term = "2"
