millis = 0
