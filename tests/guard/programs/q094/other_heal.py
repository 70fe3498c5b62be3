label = "?"
