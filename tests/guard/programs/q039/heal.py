stale = False
