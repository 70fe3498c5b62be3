unit = "kg"
