buffer[0] = 1
