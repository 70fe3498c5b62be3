user = "ada"
