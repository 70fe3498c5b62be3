name = "anon"
