name = "info"
