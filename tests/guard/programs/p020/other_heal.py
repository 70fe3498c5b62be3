wanted = "de_DE"
