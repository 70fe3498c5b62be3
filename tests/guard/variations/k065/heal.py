text = "2 ** 3"
