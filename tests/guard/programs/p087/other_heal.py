version = "0.0"
