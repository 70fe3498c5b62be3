unit = "m2"
