"""Tell from a name, or a path, that it holds a secret."""

from __future__ import annotations

import re

_CHANGE_OF_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0e7f])+")  # Indic and Thai vowels are no `\w`
# Words are compared in lower case and without accents.
_ACCENTS = str.maketrans("áàâäãåéèêíóôöõøúüñçłşı", "aaaaaaeeeiooooouunclsi")
# A name may end in one of these with no break, as `dbpassword` and `Datenbankpasswort` do.
# A header that was not saved as UTF-8 loses its accented letters.
_PASSWORD_ENDINGS = tuple(
    """
    password passwords passwd passphrase passcode passwort passworter kennwort motdepasse
    contrasena contrasea contrasenya wachtwoord losenord lsenord passord adgangskode kodeord
    salasana jelszo lozinka katasandi matkhau пароль
    """.split()
)
_PASSWORD_WORDS = frozenset("pwd pswd pword passw senha haslo heslo geslo sifre sifresi".split())
# In these scripts a name does not fall into words.
_PASSWORD_SIGNS = "密码 密碼 パスワード 暗証番号 비밀번호 סיסמה المرور पासवर्ड รหัสผ่าน".split()
_SECRET_SIGNS = "密钥 密鑰 秘密鍵 令牌".split()
_SECRET_WORDS = frozenset(
    """
    secret secrets apikey apitoken apisecret authtoken accesstoken clientsecret credential
    credentials creds auth authorization cookie cookies dsn jwt bearer sessionid privatekey
    privkey accesskey secretkey geheimnis zugangsdaten secreto secreta segredo segreto sekret секрет
    """.split()
)
_KEY_QUALIFIERS = frozenset(
    "api private secret access signing encryption license licence ssh master subscription".split()
)
_TOKEN_QUALIFIERS = frozenset("api access refresh session oauth".split())
# By themselves, these are as often the keys of a table, or a lexer's tokens.
_QUALIFIERS = {
    "key": _KEY_QUALIFIERS,
    "keys": _KEY_QUALIFIERS,
    "schlussel": _KEY_QUALIFIERS,
    "token": _TOKEN_QUALIFIERS,
    "tokens": _TOKEN_QUALIFIERS,
}
# `token_count` and `password_file` are about a secret, and do not hold one.
_ABOUT_A_SECRET = frozenset(
    "count len length size type types kind name names file path dir url index limit sock "
    "pattern regex re field header prompt method mode class at date expires expiry provider "
    "policy required column col".split()
)

_KEY_FILE = (
    r"(^|/)(\.ssh|\.gnupg|\.aws|\.kube|run/secrets)/"
    r"|(^|/)(\.env(\.\w+)?|[._]netrc|\.pgpass|\.pypirc|\.npmrc|\.git-credentials|etc/shadow)$"
    r"|(^|/)(id_(rsa|dsa|ecdsa|ed25519)|\.?(credentials|secrets?)(\.(json|ya?ml|toml|txt|ini))?)$"
    r"|\.(pem|key|p12|pfx|jks|kdbx)$"
)


def words_of(name: str) -> list[str]:
    """The words of a name; none if it is only about what they say."""
    parted = _CHANGE_OF_CASE.sub(" ", name).lower().translate(_ACCENTS)
    words = _WORD.findall(parted)
    is_about = bool(words) and words[-1] in _ABOUT_A_SECRET
    return [] if is_about or name in ("PWD", "OLDPWD") else words


def name_a_password(words: list[str]) -> bool:
    joined = "".join(words)
    if not joined.isascii() and any(sign in joined for sign in _PASSWORD_SIGNS):
        return True
    if joined.endswith(_PASSWORD_ENDINGS):
        return True
    return any(word in _PASSWORD_WORDS or word.endswith(_PASSWORD_ENDINGS) for word in words)


def name_a_secret(words: list[str]) -> bool:
    """Whether they leave no doubt, whatever the value is."""
    joined = "".join(words)
    if not joined.isascii() and any(sign in joined for sign in _SECRET_SIGNS):
        return True
    if any(first in _QUALIFIERS.get(word, ()) for first, word in zip(words, words[1:])):
        return True
    return not _SECRET_WORDS.isdisjoint(words) or name_a_password(words)


def is_secret_name(name: str) -> bool:
    """For where there is no value to look at, so any `token` counts."""
    words = words_of(name)
    return "token" in words or name_a_secret(words)


def is_key_file(path: str) -> bool:
    return re.search(_KEY_FILE, path.replace("\\", "/").lower()) is not None
