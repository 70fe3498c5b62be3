comment = ""
