count = len(defaults) + 1
