hit = "y"
