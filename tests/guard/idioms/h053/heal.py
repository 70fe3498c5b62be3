value = 5.0
