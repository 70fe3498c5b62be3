back = "blank"
