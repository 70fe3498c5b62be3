taken = date(2030, 1, 1)
