def emit_row(stream, *cells):
    stream.write("\t".join(map(str, cells)) + "\n")
