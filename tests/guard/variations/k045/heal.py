custom = "9 - 1"
