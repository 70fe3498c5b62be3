runs = "4"
