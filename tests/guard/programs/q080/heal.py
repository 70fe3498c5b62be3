verbose = True
