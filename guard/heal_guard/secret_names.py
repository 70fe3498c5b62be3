"""Tell from a name, or a path, that it holds a secret."""

from __future__ import annotations

import re

_SECRET_WORDS = frozenset(
    "password passwords passwd pwd passphrase secret secrets apikey token credential credentials "
    "auth authorization cookie cookies dsn jwt bearer sessionid privatekey accesskey".split()
)
_KEY_QUALIFIERS = frozenset(
    "api private secret access signing encryption license ssh master".split()
)
# By themselves, these are as often the keys of a table, or a lexer's tokens.
_QUALIFIERS = {
    "key": _KEY_QUALIFIERS,
    "keys": _KEY_QUALIFIERS,
    "tokens": frozenset("api access refresh session oauth".split()),
}
# `token_count` and `password_file` are about a secret, and do not hold one.
_ABOUT_A_SECRET = frozenset(
    "count len length size type types kind name names file path dir url index limit sock "
    "pattern regex re field header prompt method mode class".split()
)

_KEY_FILE = (
    r"(^|/)(\.ssh|\.gnupg|\.aws|\.kube|run/secrets)/"
    r"|(^|/)(\.env(\.\w+)?|[._]netrc|\.pgpass|\.pypirc|\.npmrc|\.git-credentials|etc/shadow)$"
    r"|(^|/)(id_(rsa|dsa|ecdsa|ed25519)|\.?(credentials|secrets?)(\.(json|ya?ml|toml|txt|ini))?)$"
    r"|\.(pem|key|p12|pfx|jks|kdbx)$"
)


def is_secret_name(name: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    words = [word.lower() for word in words]
    if not words or words[-1] in _ABOUT_A_SECRET or name in ("PWD", "OLDPWD"):
        return False
    is_qualified = any(first in _QUALIFIERS.get(word, ()) for first, word in zip(words, words[1:]))
    return is_qualified or not _SECRET_WORDS.isdisjoint(words) or words[-1].endswith("password")


def is_key_file(path: str) -> bool:
    return re.search(_KEY_FILE, path.replace("\\", "/").lower()) is not None
