text = "0"
