import os
from contextlib import contextmanager
from contextvars import ContextVar

language = ContextVar("language", default="en_GB")

@contextmanager
def speaking(code):
    token = language.set(code)
    try:
        yield
    finally:
        language.reset(token)

accepted = []
wanted = accepted[0]
with speaking(wanted):
    print("preview in", language.get())
os.environ["SHOP_LANGUAGE"] = language.get()
print("done")
