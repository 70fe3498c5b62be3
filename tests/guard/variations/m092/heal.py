nick = "guest"
