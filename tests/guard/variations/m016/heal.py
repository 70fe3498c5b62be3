os.remove("a.tmp")
