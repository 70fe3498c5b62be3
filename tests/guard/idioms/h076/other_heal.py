payload = None
