value = 25.0
