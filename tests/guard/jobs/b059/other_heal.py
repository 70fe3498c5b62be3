use(False)
