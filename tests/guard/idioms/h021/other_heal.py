word = "none"
