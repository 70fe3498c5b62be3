referenced.add("c.blob")
