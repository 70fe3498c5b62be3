"""Mend the arguments of a call: rename, leave out, add or swap them."""

import ast
import copy
import difflib
import re
from collections.abc import Iterator

from heal_engine.heal import Mark
from heal_engine.healers.builtin import syntax
from heal_engine.healers.builtin.conversions import NUMBERS
from heal_engine.healers.builtin.drafts import ASSUMES, DROPS, INVENTS, KEEPS_DATA, Repair
from heal_engine.healers.builtin.scene import Scene

_NUMBER = r"(-?(?:0|[1-9]\d*)(?:\.\d+)?)"
_RANGE = re.compile(rf"(?:in|between|range|from) \[?{_NUMBER}(?:\.\.|-| and | to |, ){_NUMBER}")
_FLOOR = re.compile(rf"(?:>=|at least|greater than or equal to|range .*\[) ?{_NUMBER}")
# What the standard library's functions take, to cope with what would make them raise.
_LENIENCIES: tuple[tuple[str, str, str, str, Mark, float], ...] = (
    ("ValueError", "min max", "default", "None", "inventing", ASSUMES - 2),
    ("ValueError", "min max", "default", "0", "inventing", ASSUMES + 1),
    ("TypeError", "sorted sort min max", "key", "str", "derived", ASSUMES),
    ("TypeError", "dumps dump", "default", "str", "derived", KEEPS_DATA + 2),
    (
        "UnicodeError",
        "encode decode open str bytes read_text write_text",
        "encoding",
        "'utf-8'",
        "derived",
        KEEPS_DATA,
    ),
    (
        "UnicodeDecodeError",
        "decode open str read_text",
        "encoding",
        "'latin-1'",
        "derived",
        KEEPS_DATA + 6,
    ),
    (
        "UnicodeEncodeError",
        "encode bytes",
        "errors",
        "'surrogateescape'",
        "derived",
        KEEPS_DATA + 4,
    ),
    (
        "UnicodeError",
        "encode decode open str bytes read_text write_text",
        "errors",
        "'replace'",
        "dropping",
        ASSUMES - 2,
    ),
    ("FileExistsError", "mkdir makedirs", "exist_ok", "True", "derived", KEEPS_DATA),
)


def repairs(scene: Scene) -> Iterator[Repair]:
    call = scene.culprit
    if not isinstance(call, ast.Call):
        return
    callee = scene.value(call.func)
    parameters = callee.parameters if callee else []
    yield from _leniencies(scene, call)
    yield from _limits(scene, call)
    yield from _keywords(scene, call, parameters)
    if callee and not callee.is_callable and not (call.args or call.keywords):
        source = ast.unparse(call.func)
        reason = f"`{source}` is a value, not a function."
        yield Repair(call, source, reason, lasting=False, cost=KEEPS_DATA)
    is_mismatch = scene.raised("TypeError") and "argument" in scene.crash.message
    if is_mismatch:
        yield from _missing(scene, call, parameters)
        yield from _regrouped(scene, call)
    is_too_many = is_mismatch and scene.mentions("given")
    if len(call.args) > (not is_too_many):
        reason = f"Call it without `{ast.unparse(call.args[-1])}`."
        cost = KEEPS_DATA + 4 if is_too_many else DROPS + 4
        yield _repair(call, reason, cost, "dropping", args=call.args[:-1])
    if len(call.args) == 2 and scene.raised("TypeError", "AttributeError"):
        yield _repair(
            call, "The arguments are the wrong way round.", ASSUMES + 6, args=call.args[::-1]
        )


def _repair(
    call: ast.Call, reason: str, cost: float, mark: Mark = "derived", **parts: object
) -> Repair:
    changed = copy.copy(call)
    vars(changed).update(parts)
    return Repair(call, ast.unparse(changed), reason, mark, lasting=False, cost=cost)


def _with(call: ast.Call, name: str, source: str) -> list[ast.keyword]:
    others = [each for each in call.keywords if each.arg != name]
    return [*others, ast.keyword(name, syntax.expression(source))]


def _leniencies(scene: Scene, call: ast.Call) -> Iterator[Repair]:
    called = getattr(call.func, "attr", getattr(call.func, "id", ""))
    for error, functions, name, value, mark, cost in _LENIENCIES:
        if scene.raised(error) and called in functions.split():
            is_first = name == "encoding" and called in ("encode", "decode")
            changes = {"keywords": _with(call, name, value), "args": call.args[is_first:]}
            yield _repair(call, f"Call it with `{name}={value}`.", cost, mark, **changes)


def _limits(scene: Scene, call: ast.Call) -> Iterator[Repair]:
    """The error states a range or a least value, and a number lies outside it."""
    message = scene.crash.message
    stated = _RANGE.search(message) or _FLOOR.search(message)
    for node in syntax.operands_of(call) if stated else ():
        value = scene.value(node)
        if stated and value and value.type in NUMBERS and not isinstance(node, ast.Constant):
            low, *high = stated.groups()
            nearest, reach = f"max({ast.unparse(node)}, {low})", "up"
            if high:
                nearest, reach = f"min({nearest}, {high[0]})", f"to {high[0]}"
            reason = f"Take the nearest number from {low} {reach}."
            yield Repair(node, nearest, reason, "inventing", lasting=False, cost=ASSUMES)


def _keywords(scene: Scene, call: ast.Call, parameters: list[str]) -> Iterator[Repair]:
    given = [each.arg for each in call.keywords]
    for keyword in call.keywords:
        others = [each for each in call.keywords if each is not keyword]
        if keyword.arg is None:
            yield from _spread(scene, call, keyword)
            continue
        is_named, value = scene.mentions(keyword.arg), scene.value(keyword.value)
        if is_named and keyword.arg not in parameters:
            free = [name for name in parameters[len(call.args) :] if name not in given]
            for name in difflib.get_close_matches(keyword.arg, free, n=2, cutoff=0.5):
                renamed = [*others, ast.keyword(name, keyword.value)]
                reason = f"The parameter is `{name}`, not `{keyword.arg}`."
                yield _repair(call, reason, KEEPS_DATA, keywords=renamed)
        is_none = value is not None and value.type == "NoneType"
        is_unknown = is_named and scene.raised("TypeError")
        cost = KEEPS_DATA + 3 if is_unknown or is_none else DROPS + 3 - 5 * is_named
        yield _repair(call, f"Call it without `{keyword.arg}`.", cost, "dropping", keywords=others)


def _spread(scene: Scene, call: ast.Call, keyword: ast.keyword) -> Iterator[Repair]:
    """Leave one key out of `**options`: one that the error names, or else each in turn."""
    value, source = scene.value(keyword.value), ast.unparse(keyword.value)
    for key in value.keys[:12] if value else ():
        kept = f"{{key: each for key, each in {source}.items() if key != {key}}}"
        cost = KEEPS_DATA + 3 if scene.mentions(key.strip("'\"")) else DROPS + 4
        reason = f"Call it without {key}."
        yield Repair(keyword.value, kept, reason, "dropping", lasting=False, cost=cost)


def _regrouped(scene: Scene, call: ast.Call) -> Iterator[Repair]:
    """The callee takes one by one what is given as a collection, or the other way round."""
    last = call.args[-1] if call.args else None
    value = scene.value(last) if last else None
    if isinstance(last, ast.Starred):
        reason = f"Give `{ast.unparse(last.value)}` as one argument."
        yield _repair(call, reason, KEEPS_DATA + 3, args=[*call.args[:-1], last.value])
    elif last and value and not {"list", "tuple", "generator"}.isdisjoint(value.kinds):
        reason = f"Give the items of `{ast.unparse(last)}` as separate arguments."
        yield _repair(call, reason, KEEPS_DATA + 0.5, args=[*call.args[:-1], ast.Starred(last)])


def _missing(scene: Scene, call: ast.Call, parameters: list[str]) -> Iterator[Repair]:
    given = [*parameters[: len(call.args)], *(each.arg for each in call.keywords)]
    for name in re.findall(r"'(\w+)'", scene.crash.message)[:2]:
        if name in given or not name.isidentifier():
            continue
        sources = [*[name] * (name in scene.variables), *scene.lab.holders(name)[:3]]
        for place, source in enumerate(sources, name not in scene.variables):
            reason = f"Give `{source}` for the missing `{name}`."
            yield _repair(call, reason, KEEPS_DATA + place, keywords=_with(call, name, source))
        for frame in scene.crash.stack:
            if frame.number > 0 and (literal := syntax.literal(frame.values.get(name))):
                reason = f"Give the `{name}` of `{frame.function}`, as it is now."
                yield _repair(
                    call, reason, ASSUMES - 1, "inventing", keywords=_with(call, name, literal)
                )
        reason = f"Give None for the missing `{name}`."
        yield _repair(call, reason, INVENTS - 6, "inventing", keywords=_with(call, name, "None"))
