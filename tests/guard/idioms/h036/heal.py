title = "blank"
