"""Where a text holds a secret: by its shape, or by the name that stands before it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Iterator, Pattern, Tuple

from heal_runtime.secrets import looks, names
from heal_runtime.secrets.names import is_password_name, is_secret

Span = Tuple[int, int]

# How the keys of well-known services start. Random text has to follow.
_PREFIXES = r"""
    [sr]k_(?:live|test|prod)_ sk- gh[pousr]_ github_pat_ gl(?:pat|dt|rt|ft|ptt|cbt|imt|oas)-
    gl(?:ffct|agent|soat)- GR1348941 hf_ api_org_ npm_ pypi-Ag rubygems_ CLOJARS_ dckr_pat_
    gsk_ r8_ xai- pplx- nvapi- lsv2_ pcsk_ tvly- whsec_ shp(?:at|ca|pa|ss)_ do[opr]_v1_ AIza GOCSPX-
    ya29\. 1//0 AGE-SECRET-KEY- SG\. xkeysib- hv[sb]\. xox[a-z][-.] xapp- ops_eyJ eyJrIjoi ZXlK
    sntry[su]_ gl(?:c|sa)_ ATATT3 ATBB AKC cmVmd ABSK bedrock-api-key- LTAI p8e- dp\.(?:pt|st)\.
    duffel_(?:live|test)_ shippo_(?:live|test)_ dt0c01\. EZ[AT]K EAA[A-Z] sq0(?:atp|csp)- FLWSECK
    fo1_ fm[12][ar]?_ fio-u- HRKU- ico- s-s4t2 lin_api_ ntn_ sha256~ pscale_ PMAK- pnu_ pul- rdme_
    tk-us- sm_[aps]at_ sgp_ sbp_ sb_secret_ nfp_ figd_ tskey- NRAK- [ps]at\.
""".split()
_PREFIXED = rf"(?<![A-Za-z0-9])(?:{'|'.join(_PREFIXES)})([A-Za-z0-9_+/=.~-]{{10,}})"

_NEXT_WORD = r"""(?:['"], ['"]| )"""
# Where a shape has a group, only that is secret.
_SHAPES = (
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z0-9 ]*-----|\Z)",
    r"PuTTY-User-Key-File-[\s\S]*?(?:Private-MAC: \w+|\Z)",
    r"\b(?:sk|rk)[-_](?:live|test|proj|ant)[-_][A-Za-z0-9_-]{8,}",
    r"\b(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{16}\b",
    r"\b(?:dapi|SK|key-)[0-9a-fA-F]{32}\b",  # Databricks, Twilio, Mailgun
    r"\b[0-9a-z]{32}-us\d{1,2}\b",  # Mailchimp
    r"\bpat\w{14}\.[0-9a-f]{64}",  # Airtable
    r"\bv1\.0-[0-9a-f]{24}-[0-9a-f]+",  # Cloudflare
    r"\bA3-[A-Z0-9]{6}-[A-Z0-9-]{29,30}\b",  # 1Password
    r"\bAPI-[A-Z0-9]{26}\b",  # Octopus
    r"\b\w{14}\.atlasv1\.[\w=-]+",  # Terraform
    r"(?<![\w~.])[\w~.]{3}\dQ~[\w~.-]{31,}",  # Microsoft Entra
    r"\b\d{15,16}[|%][\w-]{27,}",  # Facebook
    r"(?<!\d)\d{8,10}:([\w-]{35})(?![\w-])",  # Telegram
    r"\bs\.(?=[A-Za-z]*\d)[A-Za-z0-9]{24}\b",  # Vault
    r"\b[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}",  # Discord
    r"(?<![\w-])eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"\$(?:2[aby]|argon2id?|6|y)\$[A-Za-z0-9$./+=,]{20,}",
    r"\b(?:[Bb]earer|Basic|Token) (?=[A-Za-z]*(?:[0-9=]|[._~+/-]\w))([A-Za-z0-9._~+/=-]{8,})",
    r"(?:hooks\.slack\.com/\w+|/api/webhooks|webhook\.office\.com/\w+)/([\w/@+-]{16,})",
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
_SHORTEST_SHAPE = 10
_NAME = r"(?<!\w)(?:[Mm]ot de passe|[^\W\d][\w-]*)"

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
# {"name": NAME, "value": ...}, and <add key=NAME value=...>
_LABELLED = rf"""['"],?\s*['"]?[Vv]alue['"]?\s*[:=]\s*{_STRING}"""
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


_ANY_SHAPE = re.compile("|".join(_SHAPES))
_ANY_PREFIXED = re.compile(_PREFIXED)
_ANY_RUN = re.compile(_RUN)


def by_shape(text: str) -> Iterator[Span]:
    """Compiles nothing, as an inspection would refuse the writes of `re`."""
    if len(text) < _SHORTEST_SHAPE:
        return
    for match in _ANY_SHAPE.finditer(text):
        yield match.span(match.lastindex or 0)
    for match in _ANY_PREFIXED.finditer(text):
        if looks.has_random_part(match.group(1)):
            yield match.span()
    for match in _ANY_RUN.finditer(text):
        if looks.is_random_in_both_cases(match.group()):
            yield match.span()


def by_name(text: str, is_data: bool) -> Iterator[Span]:
    """Source has `password: str` and `token = other`, so data is read more strictly than source."""
    for match in _compiled(_NAME).finditer(text) if not text.isalnum() else ():
        name = names.in_context(match.group(), text[max(match.start() - 2, 0) : match.start()])
        if names.kind_of(name):
            for start, end in _values_after(match.start(), match.end(), text, is_data):
                if start < end and is_secret(name, text[start:end]):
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
        if is_sure or looks.is_no_word(paired.group(paired.lastindex or 0)):
            yield paired.span(paired.lastindex or 0)
    word = _compiled(_WORD).match(text, end)
    is_option = before.endswith("--")
    if word and (is_option or text[end : word.start(1)].strip()):
        is_number = re.fullmatch(r"\d{4,}", word.group(1)) and is_password_name(name)
        is_loose = ":" in text[end : word.start(1)] or is_option or is_data
        is_sure = is_data and (is_option or is_password_name(name))
        if is_number or is_sure or (is_loose and looks.is_no_word(word.group(1))):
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
