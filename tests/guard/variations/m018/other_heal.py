scale = "100"
