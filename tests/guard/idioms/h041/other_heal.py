name = "guest"
