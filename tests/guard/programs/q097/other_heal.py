joined = datetime(1970, 1, 1)
