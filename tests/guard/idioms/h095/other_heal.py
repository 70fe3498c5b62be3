return "cli"
