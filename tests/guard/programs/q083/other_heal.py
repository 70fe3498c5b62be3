mean = None
