note = ""
