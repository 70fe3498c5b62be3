scale = "10"
