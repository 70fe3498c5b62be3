"""heal-lsp's own words. They go to stderr, so that stdout stays the program's."""

import sys


def printable(text: str) -> str:
    """Program text with its control characters spelt out, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def say(text: str) -> None:
    try:
        sys.stderr.write(f"heal-lsp: {printable(text)}\n")
        sys.stderr.flush()
    except (OSError, AttributeError):
        pass  # stderr is closed or full, which must not cost the run
