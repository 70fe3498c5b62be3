use(["none"])
