fresh = True
