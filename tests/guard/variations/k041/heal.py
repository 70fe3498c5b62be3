buffer.write(b"debug")
