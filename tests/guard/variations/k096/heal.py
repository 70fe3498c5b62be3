names.append("b.tmp")
