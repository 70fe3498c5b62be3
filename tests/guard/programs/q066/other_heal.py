section = sections["warn"]
