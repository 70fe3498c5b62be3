start = 200
