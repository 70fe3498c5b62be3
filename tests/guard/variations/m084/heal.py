import io
out = io.StringIO("x")
