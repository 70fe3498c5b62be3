account = "guest"
