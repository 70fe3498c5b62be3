column = "name"
