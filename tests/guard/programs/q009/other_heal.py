median = None
