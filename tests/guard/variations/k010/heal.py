detail = "code 2"
