term = "8"
