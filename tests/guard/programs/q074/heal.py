os.remove(name + ".pid")
