import io
use(io.StringIO("Hi $name"))
