return "0"
