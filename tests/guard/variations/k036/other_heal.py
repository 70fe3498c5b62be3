label = "first"
