today = date(2024, 3, 9)
