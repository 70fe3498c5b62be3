status = 200
