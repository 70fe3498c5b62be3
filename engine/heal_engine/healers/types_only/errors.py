"""An error's message, without the values that it may quote."""

import re

WITHHELD = "<withheld>"

# Python's own messages. TYPE is filled by the interpreter with the name of a class, a function or
# an operator. NAME may come from data, so it is kept only if the source spells it. ANY never is.
_FORMS = r"""
unsupported operand type\(s\) for TYPE: 'TYPE' and 'TYPE'
bad operand type for TYPE: 'TYPE'
'TYPE' not supported between instances of 'TYPE' and 'TYPE'
can only concatenate TYPE \(not "TYPE"\) to TYPE
can't multiply sequence by non-int of type 'TYPE'
'TYPE' object is not (?:subscriptable|iterable|callable|an iterator|a mapping)
'TYPE' object does not support item (?:assignment|deletion)
'TYPE' object cannot be interpreted as an integer
argument of type 'TYPE' is not (?:a container or )?iterable
cannot unpack non-iterable TYPE object
object of type 'TYPE' has no len\(\)
Object of type TYPE is not JSON serializable
unhashable type: 'TYPE'
a bytes-like object is required, not 'TYPE'
(?:list|tuple|string|byte) indices must be integers(?: or slices)?(?:, not '?TYPE'?)?
(?:int|float)\(\) argument must be a string[a-z ,-]+number, not 'TYPE'
sequence item ANY: expected TYPE instance, TYPE found
unsupported format string passed to TYPE
TYPE\(\) missing \d+ required (?:positional|keyword-only) arguments?: ANY
TYPE\(\) takes \d+ positional arguments? but ANY (?:was|were) given
TYPE\(\) got (?:an unexpected keyword|multiple values for) argument 'NAME'ANY
(?:'TYPE' object|type object 'TYPE'|module 'TYPE') has no attribute 'NAME'
name 'NAME' is not defined
local variable 'NAME' referenced before assignment
cannot access local variable 'NAME' where it is not associated with a value
(?:list|tuple|string)(?: assignment)? index out of range
pop from (?:an )?empty (?:list|set|deque)
(?:float |integer )?(?:floor )?(?:division|modulo|division or modulo) by zero
(?:too many|not enough) values to unpack \(ANY\)
(?:min|max)\(\) (?:arg is an empty sequence|iterable argument is empty)
could not convert string to float: ANY
invalid literal for int\(\) with base ANY
time data ANY does not match format ANY
'TYPE' codec can't (?:decode|encode) ANY
'NAME'
""".strip().splitlines()
_SLOTS = {
    "TYPE": r"(?:[A-Za-z_][\w.<>-]{0,99}(?:\(\))?|(?:unary )?[-+*/%@&|^~<>=]{1,3}|\*\* or pow\(\))",
    "NAME": r"(?P<name>[^'\n]*)",
    "ANY": r"(.*)",
}
_PATTERNS = [
    re.compile(re.sub("|".join(_SLOTS), lambda slot: _SLOTS[slot[0]], form), re.DOTALL)
    for form in _FORMS
]


def without_values(message: str, source: str) -> str:
    """A message of no known form is withheld whole: the source that raised it says what it was."""
    match = next(filter(None, (each.fullmatch(message) for each in _PATTERNS)), None)
    if match is None:
        return WITHHELD if message else ""
    name = match.re.groupindex.get("name")
    for number in range(match.re.groups, 0, -1):
        text, (start, end) = match[number], match.span(number)
        is_in_source = number == name and re.search(rf"(?<!\w){re.escape(text)}(?!\w)", source)
        if text and not is_in_source:
            message = message[:start] + WITHHELD + message[end:]
    return message
