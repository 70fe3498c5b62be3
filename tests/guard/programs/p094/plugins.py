import os
from contextlib import contextmanager

_home = "plugins"

def configure(folder):
    global _home
    _home = folder

@contextmanager
def exported():
    os.environ["EDITOR_PLUGINS"] = _home
    yield
    del os.environ["EDITOR_PLUGINS"]
