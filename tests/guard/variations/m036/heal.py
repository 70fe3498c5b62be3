level = "INFO"
