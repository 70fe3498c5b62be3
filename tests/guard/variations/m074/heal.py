level = "3"
