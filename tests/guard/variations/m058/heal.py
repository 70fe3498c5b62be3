reading = 21
