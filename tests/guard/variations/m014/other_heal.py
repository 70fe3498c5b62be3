level = "7"
