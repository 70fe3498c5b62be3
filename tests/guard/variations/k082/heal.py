packet[1] = 255
