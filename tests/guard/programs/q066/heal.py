section = sections["info"]
