symbol = "*"
