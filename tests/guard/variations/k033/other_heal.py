return "2 + 2"
