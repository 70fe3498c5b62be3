"""Tell a secret from ordinary data by its look, where its name leaves a doubt.

Everything is compiled on import, as an inspection would refuse the writes of `re`.
"""

from __future__ import annotations

import re

_RUN = re.compile(r"[A-Za-z0-9]+")
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")
_HEX = re.compile(r"[0-9a-f]{16,}|[0-9A-F]{16,}")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PASSWORD_SIGN = re.compile(r"[!#$%^&*?@]")
_IDENTIFIER = re.compile(r"[$@\\]?(?:[^\W\d]|(?<![\d.])\d\d?(?!\d)|\.(?!\d))+")
_CODE = re.compile(r"[A-Za-z_]+[-_:]?\d[\d_:.-]*|[A-Z\d]{1,7}(?:[-_][A-Z\d]{1,7})+")
_DIGITS = re.compile(r"\d+")
_DATA = re.compile(
    r"[-+$€£]?\d{1,11}(?:[.,_]\d+)*(?:[eE][-+]?\d+|[A-Za-z%]{1,3})?"  # a number, with its unit
    r"|0[xXbBoO][0-9a-fA-F_]{1,16}"
    r"|\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}(?:T[\d:.+Z-]+)?|\d\d?:\d\d[\d:.]*"  # a date or a time
    r"|[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}"  # an address
    r"|\w+://.*|[\w.=:~-]*(?:[/\\][\w.=:-]*)*\.[a-z][a-z0-9]{1,6}"  # a URL or a file
    r"""|".*"|'.*'|<.*>"""  # a lexer's string or tag
)
_LONGEST = 4000


def is_no_word(text: str) -> bool:
    """Whether it is unlike prose and unlike most identifiers."""
    return len(text) >= 6 and any(map(str.isdigit, text)) and any(map(str.isalpha, text))


def is_uuid(text: str) -> bool:
    return _UUID.fullmatch(text) is not None


def is_code(text: str) -> bool:
    """As of an order or an article."""
    return _CODE.fullmatch(text) is not None


def is_random_in_both_cases(text: str) -> bool:
    is_mixed = min(sum(map(str.isupper, text)), sum(map(str.islower, text))) > len(text) / 7
    # Random letters and digits change their kind at 45% of places, and names at under 20%.
    return is_mixed and _changes(text) > len(text) / 4


def has_random_part(text: str) -> bool:
    """Enough after a well-known prefix: `hf_hub_download_url` has none."""
    runs = _RUN.findall(text)
    if any(len(run) >= 20 or (len(run) >= 10 and not run.isalpha()) for run in runs):
        return True
    return _changes(text) > len(text) / 6


def could_be_key(text: str) -> bool:
    """Random text, or a password with its signs. A table's key is a word, code, date or path."""
    if not _is_one_piece(text) or is_uuid(text):
        return False
    if _PASSWORD_SIGN.search(text[1:]) and is_no_word(text) and "#" not in text:
        return True
    plain = _UUID.sub("", text)
    runs = _RUN.findall(plain)
    if any(is_no_word(run) and _HEX.fullmatch(run) for run in runs):
        return True
    if any(len(run) >= 20 and is_no_word(run) and _changes(run) >= 4 for run in runs):
        return True
    size = sum(map(len, runs))
    if size >= 16:
        return _changes(plain) > size / 4
    return size >= 10 and is_random_in_both_cases(plain) and _changes(plain) > size / 3


def could_be_token(text: str) -> bool:
    """A lexer's token is a word, a name, a number, a string or a sign."""
    if not _is_one_piece(text):
        return False
    if could_be_key(text) or is_uuid(text):
        return True
    if _IDENTIFIER.fullmatch(text) and len(_DIGITS.findall(text)) < 2:
        return text.isalpha() and len(text) >= 28
    if text.count("/") > 1:
        return False  # a path
    if is_no_word(text) or text.isdigit():
        return True
    return any(map(str.isalpha, text)) and (text.count("-") > 1 or _has_sign_inside(text))


def _has_sign_inside(text: str) -> bool:
    return _PASSWORD_SIGN.search(text, 1, len(text) - 1) is not None


def _is_one_piece(text: str) -> bool:
    """Long enough, with no space in it, and not plainly a number, date, address or path."""
    if not 8 <= len(text) <= _LONGEST or len(text.split()) != 1:
        return False
    return len(text) > 200 or _DATA.fullmatch(text.strip()) is None


def _changes(text: str) -> int:
    return len(_CHANGE_OF_KIND.findall(text))
