version = "1.4"
