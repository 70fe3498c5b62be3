valid = True
