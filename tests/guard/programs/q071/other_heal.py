millis = 9000
