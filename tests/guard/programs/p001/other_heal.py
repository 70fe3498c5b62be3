quota = 900_000
