text = raw.decode("latin-1")
