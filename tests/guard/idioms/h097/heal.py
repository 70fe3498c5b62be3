user = "guest"
