wanted = "fr_FR"
