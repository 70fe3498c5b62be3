age = 9
