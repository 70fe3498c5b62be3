"""Find secrets, by name and by shape, and take them out of text."""

from __future__ import annotations

import re
from typing import Iterable, Mapping

from heal_guard.secret_names import is_secret_name

REDACTED = "<redacted>"

_SHORTEST_SECRET = 6  # a shorter value would match innocent text everywhere
_MOST_SECRETS = 2000

_SHAPES = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
    r"\b(?:sk|pk|rk)[-_](?:live|test|proj|ant)[-_][A-Za-z0-9_-]{8,}",
    r"\bsk-[A-Za-z0-9_-]{16,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\b(?:gh[pousr]|hf|npm)_[A-Za-z0-9]{20,}",
    r"\b(?:github_pat_|glpat-|pypi-Ag|AIza)[A-Za-z0-9_-]{16,}",
    r"\bxox[abeprs]-[A-Za-z0-9-]{10,}",
    r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"(?:(?<=Bearer )|(?<=Basic ))(?=[A-Za-z]*[0-9._~+/=-])[A-Za-z0-9._~+/=-]{8,}",
)
_URL_PASSWORD = r"(://[^\s:/@'\"]{0,200}:)[^\s@/'\"]{1,200}(?=@)"
# `name = "value"`, `"name": "value"`, `name: str = "value"` and `env["name"] = "value"`
_QUOTED_VALUE = (
    r"""(?<![\w-])([A-Za-z_][\w-]{0,60})(['"]?\]?\s?(?::\s?\w{1,20}\s?=|[:=]=?)\s?[rbuRBU]?)"""
    r"""('''|\"\"\"|'|")((?:\\.|(?!\3)[^\\\n]){1,4000})\3"""
)
# A default for a secret variable: `getenv("NAME", "value")`
_DEFAULT_VALUE = (
    r"""\b(?:getenv|get|setdefault)\(['"]([\w-]{1,60})(['"],\s?)('|")((?:(?!\3).){1,4000})\3"""
)
# `name=value`, in a query string or a connection string
_BARE_VALUE = r"""(?:^|(?<=[?&;'" ]))([A-Za-z_][\w-]{0,60})=([^\s&;'"(),<]{1,400})(?=[\s&;'"]|$)"""


class Redactor:
    """Redacts by shape, by name, and any value that it has seen under a secret name."""

    def __init__(self, environment: Mapping[str, str], secrets: Iterable[str] = ()) -> None:
        self._secrets: set[str] = set()
        # Objects that have been searched for secrets, and from how deep. Frames share most of them.
        self.searched: dict[tuple[int, bool], int] = {}
        for secret in secrets:
            self.learn(secret)
        for name, value in list(environment.items()):
            if is_secret_name(name):
                self.learn(value)

    def learn(self, secret: object) -> None:
        if type(secret) in (bytes, bytearray):
            secret = bytes(secret).decode("latin-1")  # type: ignore[call-overload]
        if type(secret) is str and len(secret) >= _SHORTEST_SECRET:
            if len(self._secrets) < _MOST_SECRETS:
                # An error message may quote the value, escaped or cut short.
                self._secrets.update((secret, repr(secret)[1:-1], secret[:40]))

    def knows(self, text: str) -> bool:
        """Whether `text` holds a value that was seen under a secret name."""
        return any(secret in text for secret in self._secrets)

    def text(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, REDACTED + "\n" * secret.count("\n"))
        text = re.sub("|".join(_SHAPES), _blank_lines, text)
        text = re.sub(_URL_PASSWORD, r"\1" + REDACTED, text)
        text = re.sub(_QUOTED_VALUE, lambda match: self._named(match, 4), text)
        text = re.sub(_DEFAULT_VALUE, lambda match: self._named(match, 4), text)
        return re.sub(_BARE_VALUE, lambda match: self._named(match, 2), text)

    def _named(self, match: re.Match[str], value: int) -> str:
        whole, start, end = match.group(), *(at - match.start() for at in match.span(value))
        if is_secret_name(match.group(1)):
            return whole[:start] + REDACTED + whole[end:]
        return whole


def _blank_lines(match: re.Match[str]) -> str:
    """Keep the line count, so that line numbers in redacted source stay right."""
    return REDACTED + "\n" * match.group().count("\n")
