return "auto"
