frame[0] = frame[0].decode("latin-1")
