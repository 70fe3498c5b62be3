reading = 500
