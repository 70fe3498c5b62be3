buffer.write("Total: %s\n" % total)
