return "EOF"
