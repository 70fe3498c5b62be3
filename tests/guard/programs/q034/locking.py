import os
from contextlib import contextmanager

@contextmanager
def locked(path):
    open(path, "x").close()
    try:
        yield
    finally:
        os.remove(path)
