channel = 9
