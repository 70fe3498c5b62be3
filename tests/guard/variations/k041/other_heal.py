buffer.write(b"trace on")
