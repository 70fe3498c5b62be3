account = "admin"
