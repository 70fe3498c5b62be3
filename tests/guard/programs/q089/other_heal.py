symbol = "<"
