team = "red"
