size = os.path.getsize("b.tmp")
