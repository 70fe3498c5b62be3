"""`heal-lsp bench` and its commands."""

import argparse

from heal_engine.errors import UsageError
from heal_server.bench.cases import add, verify
from heal_server.bench.guard import bench_guard
from heal_server.bench.measure import measure
from heal_server.console import say

_INTERRUPTED = 130
_COMMANDS = {None: measure, "verify": verify, "add": add, "guard": bench_guard}


def bench(options: argparse.Namespace) -> int:
    try:
        return _COMMANDS[options.action](options)
    except OSError as error:
        raise UsageError(
            f"{error.filename}: {error.strerror}" if error.filename else error
        ) from None
    except KeyboardInterrupt:
        say("interrupted" + ("" if options.action else "; the same command resumes from here"))
        return _INTERRUPTED
