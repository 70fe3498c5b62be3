payload = [1]
