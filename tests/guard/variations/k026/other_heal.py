wanted = "z"
