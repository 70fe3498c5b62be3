minutes = 5
