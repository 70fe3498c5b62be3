reading = 25
