code = 500
