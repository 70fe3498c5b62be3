formula = "0"
