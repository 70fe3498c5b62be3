buffer.write("Total: unknown\n")
