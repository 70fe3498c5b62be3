hit = "x"
