root.title = "?"
