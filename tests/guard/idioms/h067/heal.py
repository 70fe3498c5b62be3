symbol = "x"
