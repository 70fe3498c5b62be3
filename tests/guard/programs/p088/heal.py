custom = "load > 9"
