import io
out = io.StringIO("yy")
