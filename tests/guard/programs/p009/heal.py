unit = "mile"
