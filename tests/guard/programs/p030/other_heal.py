owner = "backup"
