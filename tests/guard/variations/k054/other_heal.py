pending.append("b.tmp")
