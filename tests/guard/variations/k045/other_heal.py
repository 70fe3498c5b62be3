custom = "9 - 2"
