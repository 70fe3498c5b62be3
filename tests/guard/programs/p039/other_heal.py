text = "?"
