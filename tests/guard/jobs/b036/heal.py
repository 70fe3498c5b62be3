import io
use(io.StringIO("Dear $name"))
