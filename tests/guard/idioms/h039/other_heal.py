log.setLevel("ERROR")
