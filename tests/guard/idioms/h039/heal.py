log.setLevel("DEBUG")
