status = 500
