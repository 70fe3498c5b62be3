referenced.add("b.blob")
