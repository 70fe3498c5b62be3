ring[tick % 64] = 0
