frame.seq = 2
