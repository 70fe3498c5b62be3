note = "x"
