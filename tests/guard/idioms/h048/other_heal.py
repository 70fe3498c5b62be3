space.keep = True
