buffer[0] = 0
