back = "black"
