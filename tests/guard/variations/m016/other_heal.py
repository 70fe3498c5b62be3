os.remove("b.tmp")
