"""Where a text holds a secret: by its shape, or by the name that stands before it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Iterator, Pattern, Tuple

from heal_guard.secret_names import is_secret_name

Span = Tuple[int, int]

_NEXT_WORD = r"""(?:['"], ['"]| )"""
# Where a shape has a group, only that is secret.
_SHAPES = (
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z0-9 ]*-----|\Z)",
    r"\b(?:sk|pk|rk)[-_](?:live|test|proj|ant)[-_][A-Za-z0-9_-]{8,}",
    r"\bsk-[A-Za-z0-9_-]{16,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\b(?:gh[pousr]|hf|npm|gsk|r8|whsec|shpat|dop_v1)_[A-Za-z0-9]{20,}",
    r"\b(?:github_pat_|glpat-|pypi-Ag|AIza|xai-|GOCSPX-|AGE-SECRET-KEY-)[A-Za-z0-9_-]{16,}",
    r"\b(?:ya29|SG|hvs)\.[A-Za-z0-9_.-]{20,}",
    r"\b(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",
    r"(?<![\w-])eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"\$(?:2[aby]|argon2id?|6|y)\$[A-Za-z0-9$./+=,]{20,}",
    r"\b(?:[Bb]earer|Basic|Token) (?=[A-Za-z]*(?:[0-9=]|[._~+/-]\w))([A-Za-z0-9._~+/=-]{8,})",
    r"(?:hooks\.slack\.com/services|/api/webhooks)/([\w/-]{16,})",
    # A password may hold an `@` or a `/`, unless it looks like a port and a path.
    r"""://[^\s:/@'"]{0,200}:(?!\d+/)([^\s'"/]{1,200}|[^\s'"@]{1,200})@""",
    r"://([A-Za-z0-9_-]{20,200})@",
    # On a command line, written out or as a list.
    rf"""(?<![\w-])(?:-u|--user){_NEXT_WORD}[\w.@-]{{1,80}}:(?!\d+\b)([^\s'"]{{3,200}})""",
    r"""\b(?:mysql|mariadb)[^\n]{0,200}?['" ]-p([^\s'"]{3,200})""",
    rf"""\bsshpass{_NEXT_WORD}-p{_NEXT_WORD}?([^\s'"]{{1,200}})""",
    r"""\b(?:PASSWORD|(?i:with password|identified by)) \\?'([^\s'\\),][^'\\\n]{0,200})\\?'""",
)
_RUN = r"(?<![A-Za-z0-9+/_-])[A-Za-z0-9+/_-]{32,200}(?![A-Za-z0-9+/_-])"
_CHANGE_OF_KIND = r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])"

_HINT = r"(?i)pass|pw|pin|secret|token|key|auth|cred|cookie|dsn|jwt|bearer|session|sig"
_PASSWORD = r"(?i)(?:password|passwd|passphrase|passcode|secret|(?:^|[_-])(?:pass|pwd?|pin))$"
_KEY = r"(?i)(?:keys?|tokens|sig|signature)$"
_KEY_OF_DATA = r"(?i)^keys?$|(?:cache|sort|primary|foreign|row|partition|group|item|object).?keys?$"

_STRING = (
    r"""[rbufRBUF]{0,2}(?:'''([\s\S]*?)(?:'''|\Z)|\"\"\"([\s\S]*?)(?:\"\"\"|\Z)"""
    r"""|'((?:\\.|[^'\\\n])*)'|"((?:\\.|[^"\\\n])*)")"""
)
# Each form is tried just after a name.
_ANNOTATION = r":[ \t]*[\w.]{1,30}(?:\[[^\]\n]{1,40}\])?(?: \| \w+)?[ \t]*"
_ASSIGNED = rf"""['"]?\]?[ \t]*(?:{_ANNOTATION}=|[:=]=?|!=)"""
_IN_BRACKETS = rf"\s+|#.*|[,:+=]|([(\[{{])|([)\]}}])|{_STRING}|\w+\b(?![(\[.])"
_DEFAULT = rf"""['"](?:[)\]] or |,[^()\n]{{0,80}}?\bdefault=){_STRING}"""
_PAIRED = rf"""['"],\s*{_STRING}"""
_LABELLED = rf"""['"],\s*['"]?[Vv]alue['"]?\s*[:=]\s*{_STRING}"""  # {"name": NAME, "value": ...}
_WRAPPER = (
    r"[ \t]*(?:\w+\.)*(?:Secret\w*|[Ff]ield|str|bytes|list|set|tuple|\w*decode|fromhex)(?=\()"
)
_OTHERWISE = rf"[^\n]{{0,200}}? (?:else|or) (?={_STRING})"
_TARGETS = r"[ \t]*\(?[\w.]+(?:, [\w.]+)+\)? =(?= )"
_TAKES_ONE = r"(?:set|check|verify|make|hash|with)_"
_LOOKED_UP = ("getenv(", "get(", "setdefault(", "env(", "config(")
_ENCLOSED = (
    r"""\\+['"]: ?\\+['"]([^\\\n]{1,400})|>([^<>\n]{1,400})</"""  # JSON inside a string; XML
)
_BARE = r"""=([^\s&;'"(),<]{1,400})(?=[\s&;'"]|$)"""
_WORD = r"""(?:[ \t]*[:=][ \t]*|[ \t]+)(?![-<=])([^\s'",;()\[\]{}]{1,400})(?![^\s'",;)\]}])"""
_REST_OF_LINE = r"""[ \t]*:[ \t]*([^\r\n'"]{1,4000})"""
_HEADERS = ("authorization", "proxy-authorization", "cookie", "set-cookie")


@lru_cache(maxsize=None)
def _compiled(pattern: str) -> Pattern[str]:
    return re.compile(pattern)


@lru_cache(maxsize=None)
def _any_shape() -> Pattern[str]:
    return re.compile("|".join(_SHAPES))


@lru_cache(maxsize=4096)
def is_password_name(name: str) -> bool:
    return name not in ("PWD", "OLDPWD") and bool(_compiled(_PASSWORD).search(name))


_is_secret_name = lru_cache(maxsize=4096)(is_secret_name)


def is_secret(name: str, value: object = None) -> bool:
    """By its name alone; or, under a name like `db_pass` or `stripe_key`, by its look as well."""
    if name == "netloc":
        return type(value) is str and ":" in value.rpartition("@")[0]
    if len(name) > 100 or not _compiled(_HINT).search(name):
        return False
    if _is_secret_name(name):
        return True
    if type(value) is int:
        return is_pin(name, value)
    if type(value) is not str:
        return False
    if is_password_name(name):
        return len(value) >= 4
    is_key = _compiled(_KEY).search(name) and not _compiled(_KEY_OF_DATA).search(name)
    return bool(is_key) and 20 <= len(value) <= 400 and is_no_word(value) and " " not in value


def is_pin(name: str, number: int) -> bool:
    return 999 < number < 10**30 and is_password_name(name)


def is_no_word(text: str) -> bool:
    """Whether it is unlike prose and unlike most identifiers."""
    return len(text) >= 6 and any(map(str.isdigit, text)) and any(map(str.isalpha, text))


def prepare() -> None:
    """Compile now what `by_shape` needs: an inspection would refuse the writes of `re`."""
    _any_shape(), _compiled(_RUN), _compiled(_CHANGE_OF_KIND)


def by_shape(text: str) -> Iterator[Span]:
    for match in _any_shape().finditer(text):
        yield match.span(match.lastindex or 0)
    for match in _compiled(_RUN).finditer(text):
        run = match.group()
        is_mixed = min(sum(map(str.isupper, run)), sum(map(str.islower, run))) > len(run) / 7
        # Random letters and digits change their kind at 45% of places, and names at under 20%.
        if is_mixed and len(_compiled(_CHANGE_OF_KIND).findall(run)) > len(run) / 4:
            yield match.span()


def by_name(text: str, is_data: bool) -> Iterator[Span]:
    """Source has `password: str` and `token = other`, so data is read more strictly than source."""
    if not _compiled(_HINT).search(text):
        return
    for match in _compiled(r"(?<!\w)[A-Za-z_][\w-]*").finditer(text):
        name = match.group()
        if len(name) <= 100 and _compiled(_HINT).search(name):
            for start, end in _values_after(match.start(), match.end(), text, is_data):
                # In a query string, even a lone `key` is one.
                in_query = text[match.start() - 1 : match.start()] in ("?", "&")
                if start < end and is_secret("url_" * in_query + name, text[start:end]):
                    yield start, end


def _values_after(start: int, end: int, text: str, is_data: bool) -> Iterator[Span]:
    name, before = text[start:end], text[max(start - 12, 0) : start]
    assigned = _compiled(_ASSIGNED).match(text, end)
    # In `input("Password: ")` the quote ends a string.
    if assigned and not _compiled(r"""\s*['"](?:[,)]|\s[+%])""").match(text, assigned.end()):
        yield from _literals(text, assigned.end())
        for form in (_WRAPPER, _OTHERWISE):
            match = _compiled(form).match(text, assigned.end())
            yield from _literals(text, match.end()) if match else ()
    targets = _compiled(_TARGETS).match(text, text.rfind("\n", max(start - 200, 0), start) + 1)
    if targets and targets.end() > end:
        yield from _literals(text, targets.end(), commas=True)
    if text[end : end + 1] == "(" and _compiled(_TAKES_ONE).match(name):
        yield from _literals(text, end)
    for form in (_DEFAULT, _LABELLED, _ENCLOSED, _BARE):
        match = _compiled(form).match(text, end)
        if match and (form != _BARE or before[-1:] in "?&;'\" \n\t-"):
            yield match.span(match.lastindex or 0)
    paired = _compiled(_PAIRED).match(text, end)
    if paired:
        is_sure = before[:-1].endswith(_LOOKED_UP)
        if is_sure or is_no_word(paired.group(paired.lastindex or 0)):
            yield paired.span(paired.lastindex or 0)
    word = _compiled(_WORD).match(text, end)
    is_option = before.endswith("--")
    if word and (is_option or text[end : word.start(1)].strip()):
        is_number = re.fullmatch(r"\d{4,}", word.group(1)) and is_password_name(name)
        is_loose = ":" in text[end : word.start(1)] or is_option or is_data
        is_sure = is_data and (is_option or is_password_name(name))
        if is_number or is_sure or (is_loose and is_no_word(word.group(1))):
            yield word.span(1)
    line = _compiled(_REST_OF_LINE).match(text, end)
    if line and is_data and name.lower() in _HEADERS:
        yield line.span(1)


def _literals(text: str, at: int, commas: bool = False) -> Iterator[Span]:
    """The insides of the strings that an assignment gives, side by side or in brackets."""
    depth, token = 0, _compiled(_IN_BRACKETS)
    for _ in range(2000):
        match = token.match(text, at)
        if match is None:
            return
        at, group = match.end(), match.lastindex or 0
        depth += (group == 1) - (group == 2)
        if group > 2 and not (depth and text[at : at + 1] == ":"):  # a key is no secret
            yield match.span(group)
        elif depth <= 0 and match.group().strip(" \t+" + "," * commas):
            return
