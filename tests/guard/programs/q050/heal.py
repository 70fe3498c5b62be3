words = len(data.decode("latin-1").split())
