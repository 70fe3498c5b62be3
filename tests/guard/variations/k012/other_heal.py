threshold = 9
