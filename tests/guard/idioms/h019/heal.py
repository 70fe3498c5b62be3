choice = "a"
