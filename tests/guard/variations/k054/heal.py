pending.append("a.tmp")
