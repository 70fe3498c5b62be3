fresh = False
