use(["ops", "sales"])
