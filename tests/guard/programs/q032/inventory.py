from collections import namedtuple

Entry = namedtuple("Entry", "name age size")

def entries(rows):
    for name, age, raw_size in rows:
        size = int(raw_size)
        yield Entry(name, age, size)
