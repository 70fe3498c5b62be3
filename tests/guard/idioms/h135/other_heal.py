root.title = "root"
