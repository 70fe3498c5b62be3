age = 400
