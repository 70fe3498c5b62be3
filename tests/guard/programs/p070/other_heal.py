ring[tick % 64] = 255
