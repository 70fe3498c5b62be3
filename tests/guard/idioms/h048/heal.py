space.keep = False
