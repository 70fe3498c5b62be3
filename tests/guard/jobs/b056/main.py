import csv
from collections import namedtuple

Hit = namedtuple("Hit", "method path status")
LOG = ["GET /home 200", "POST /pay -", "POST /cart 503"]

def parse(lines):
    for line in lines:
        method, path, code = line.split()
        status = int(code)
        yield Hit(method, path, status)

def select(hits):
    yield from (hit for hit in hits if hit.status >= 500)

with open("review.csv", "w", newline="") as out:
    writer = csv.writer(out)
    for hit in select(parse(LOG)):
        writer.writerow([hit.method, hit.path])
print("done")
