import gzip
import io
from pathlib import Path

def report(passed, total):
    buffer = io.StringIO()
    buffer.write(f"passed {passed} of {total}\n")
    headline = buffer.getvalue()
    share = passed / total
    print(f"rate {share:.0%}", file=buffer)
    return headline, buffer.getvalue()

short, full = report(0, 0)
print(full)
blob = gzip.compress(short.encode(), mtime=0)
Path("results.gz").write_bytes(blob)
print("done")
