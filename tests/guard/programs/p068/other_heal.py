href = "/home"
