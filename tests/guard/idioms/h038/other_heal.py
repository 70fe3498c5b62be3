return "3"
