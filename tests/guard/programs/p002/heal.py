reading = 0
