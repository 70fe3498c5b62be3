owner = "root"
