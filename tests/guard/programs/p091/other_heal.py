parts = (2, 0)
