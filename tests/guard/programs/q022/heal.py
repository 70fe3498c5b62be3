unit = ""
