return "dev"
