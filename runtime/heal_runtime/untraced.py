"""Keep our own work from a tracer, such as a coverage tool, which would count it and slow it."""

from __future__ import annotations

import sys
from contextlib import contextmanager
from typing import Iterator


@contextmanager
def untraced(is_debugging: bool) -> Iterator[None]:
    """A debugger's tracer stays, since pydevd objects to being replaced."""
    tracer = None if is_debugging else sys.gettrace()
    if tracer is not None:
        sys.settrace(None)
    try:
        yield
    finally:
        if tracer is not None:
            sys.settrace(tracer)
