channel = 7
