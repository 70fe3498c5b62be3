"""Judge a value by the name that it goes under and, where that leaves a doubt, by its look."""

from __future__ import annotations

from functools import lru_cache

from heal_guard.secret_names import name_a_password, name_a_secret, words_of
from heal_runtime.secrets import looks

# What a name says of its value, from the surest down.
PASSWORD = "password"  # secret, whatever it is
SECRET = "secret"  # the same, but not in a column that was only guessed: `cookie`, `auth`
SHORT_PASSWORD = "short password"  # `db_pass`, `pin`: any text, but `first_pass = 1` is none
NAMED_TOKEN = "named token"  # `shop_token`, `TOKEN`: any text of some length
TOKEN = "token"  # unless it looks like a lexer's
NAMED_KEY = "named key"  # `stripe_key`: if it looks like a token, and not like `ORD-2024-001`
KEY = "key"  # only if it looks random

_SHORT_PASSWORDS = frozenset("pass pw pin mdp".split())
# `clave` and `parola` mean a password in one language, and a key or a word in another.
_TOKENS = frozenset("token tokens tok jeton токен clave parola parol sig psk otp totp".split())
_TOKEN_ENDINGS = ("token", "tokens")
_KEYS = frozenset(
    "key keys signature hmac salt session sas cle clef chave chiave llave klucz ключ".split()
)
_KEY_ENDINGS = ("schlussel", "sleutel", "nyckel", "appkey", "accountkey", "authkey")
_OF_A_LEXER = frozenset(
    """
    next prev previous current cur curr last first start end this peek lookahead bad invalid unknown
    expected unexpected raw op operator keyword name word eof eos bos pad unk sep cls mask special
    """.split()
)
_OF_DATA = frozenset(
    """
    cache sort primary foreign row partition group item object idempotency public routing dedup
    lookup hash index join record file
    """.split()
)
_HARMLESS_HEADERS = frozenset("id trace hash etag sha md checksum digest version".split())
_LONGEST_NAME = 100


@lru_cache(maxsize=8192)
def kind_of(name: str) -> str:
    """One of the kinds above, or "" for a name that hints at no secret."""
    words = words_of(name) if len(name) <= _LONGEST_NAME else []
    if not words:
        return ""
    if name_a_secret(words):
        return PASSWORD if name_a_password(words) else SECRET
    *qualifiers, last = words
    if last in _SHORT_PASSWORDS:
        return SHORT_PASSWORD
    if last == "token" and (qualifiers or name.isupper()) and _OF_A_LEXER.isdisjoint(qualifiers):
        return NAMED_TOKEN
    if last in _TOKENS or last.endswith(_TOKEN_ENDINGS) or "token" in qualifiers:
        return TOKEN
    if not (_OF_DATA.isdisjoint(qualifiers) and _HARMLESS_HEADERS.isdisjoint(words)):
        return ""
    if last in _KEYS or last.endswith(_KEY_ENDINGS):
        return NAMED_KEY if qualifiers or name.isupper() else KEY
    is_custom_header = name.startswith(("X-", "x-"))
    return KEY if is_custom_header or "key" in qualifiers else ""


def in_context(name: str, before: str) -> str:
    """In a URL's query or as an `--option`, a name like `sig` or `token` is no lexer's."""
    in_query = before.endswith(("?", "&"))
    if not (in_query or before == "--"):
        return name
    if in_query and name.lower().endswith(("sig", "signature")):
        return "url_token"
    return "key" if in_query and name == "code" else f"given_{name}"


def is_password_name(name: str) -> bool:
    kind = kind_of(name)
    return kind in (PASSWORD, SHORT_PASSWORD) or (kind == SECRET and name[-6:].lower() == "secret")


def is_secret(name: str, value: object = None) -> bool:
    """With no value, or one that is no text or number, the name alone has to tell."""
    if name == "netloc":
        return type(value) is str and ":" in value.rpartition("@")[0]
    kind = kind_of(name)
    if not kind or kind in (PASSWORD, SECRET):
        return bool(kind)
    if type(value) is int:
        return is_pin(name, value)
    if type(value) is bytes:
        value = value[:4000].decode("latin-1")
        if len(value) in (16, 24, 32, 64) and not value.isascii():
            return True  # a cipher's key
    if type(value) is not str:
        return False
    if kind == SHORT_PASSWORD:
        return len(value) >= 4
    if kind == NAMED_TOKEN and len(value) >= 8 and value[0].isalnum():
        return not (value.isupper() and value.replace("_", "").isalpha())
    if kind in (NAMED_TOKEN, TOKEN):
        return looks.could_be_token(value)
    if kind == NAMED_KEY and len(value) >= 12 and looks.is_no_word(value):
        if looks.could_be_token(value) and not looks.is_code(value):
            return True
    return looks.could_be_key(value)


def is_pin(name: str, number: int) -> bool:
    return 999 < number < 10**30 and is_password_name(name)
