"""Keep secrets out of what the tool writes down. Runs on its side, never in the user's process.

What comes from the program is redacted there. A heal is not, since it has to run, and a person
may type a password into one. Its secrets are learnt when it is checked, as the program can no
longer be asked by the time that it is reported.
"""

from __future__ import annotations

import functools
import os
from typing import Iterable

from heal_runtime.secrets.redaction import Redactor


@functools.lru_cache(maxsize=None)
def _redactor() -> Redactor:
    return Redactor(os.environ)


def learn(secrets: Iterable[str]) -> None:
    for secret in secrets:
        _redactor().learn(secret)


def redacted(text: str) -> str:
    return _redactor().text(text)
