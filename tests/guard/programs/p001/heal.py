quota = 190_000
