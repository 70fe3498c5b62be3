text = "2 ** 4"
