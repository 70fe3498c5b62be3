title = "black"
