use(True)
