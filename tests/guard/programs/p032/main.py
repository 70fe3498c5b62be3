import io
import logging
import sqlite3

buffer = io.StringIO()
log = logging.getLogger("import")
log.addHandler(logging.StreamHandler(buffer))
db = sqlite3.connect(":memory:")
db.execute("create table imports (total)")
rows = [n for n in range(5000) if n % 7]
timings = {"start": 10.0}
elapsed = timings["end"] - timings["start"]
log.warning("%d rows in %.1fs", len(rows), elapsed)
db.execute("insert into imports values (?)", (len(rows),))
print(buffer.getvalue(), end="")
print("done")
