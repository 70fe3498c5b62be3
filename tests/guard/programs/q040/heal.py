taken = date(2020, 1, 1)
