from contextlib import contextmanager

STATE = {"tenant": "main"}

@contextmanager
def acting_as(session):
    saved = STATE["tenant"]
    try:
        STATE["tenant"] = session["tenant"]
        yield
    finally:
        STATE["tenant"] = saved
