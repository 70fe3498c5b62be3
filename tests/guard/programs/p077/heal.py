choice = "max"
