from contextlib import contextmanager

@contextmanager
def batch(db):
    rows = []
    yield rows
    db.executemany("insert into signup values (?, ?)", rows)
    db.commit()
