valid = False
