frame.seq = 1
