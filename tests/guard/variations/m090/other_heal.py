count = len(defaults) + 2
