href = "/about"
