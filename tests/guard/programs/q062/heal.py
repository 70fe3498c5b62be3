width = 128
