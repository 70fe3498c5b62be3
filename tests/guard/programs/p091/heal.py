parts = (0, 9)
