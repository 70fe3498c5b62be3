size = os.path.getsize("a.tmp")
