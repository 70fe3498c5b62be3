guest = "guest"
