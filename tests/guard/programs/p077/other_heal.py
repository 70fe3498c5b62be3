choice = "min"
