names.append("c.tmp")
