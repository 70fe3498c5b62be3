title = "Untitled"
