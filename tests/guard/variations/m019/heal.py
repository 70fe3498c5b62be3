batch.append("b.tmp")
