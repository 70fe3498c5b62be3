column = "qty"
