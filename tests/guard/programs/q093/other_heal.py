title = name
