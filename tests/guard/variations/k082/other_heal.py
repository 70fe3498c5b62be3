packet[1] = 44
