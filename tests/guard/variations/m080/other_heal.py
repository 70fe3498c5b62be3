style = "lower"
