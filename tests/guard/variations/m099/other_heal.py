nick = "anon"
