batch.append("c.tmp")
