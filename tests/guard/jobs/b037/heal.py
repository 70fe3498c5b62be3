use(["ops"])
