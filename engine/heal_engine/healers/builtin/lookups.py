"""Rules for a key, attribute or name that is not there."""

import ast
import builtins
import difflib
import re
from collections.abc import Iterable, Iterator

from heal_engine.heal import Mark
from heal_engine.healers.builtin import syntax
from heal_engine.healers.builtin.drafts import DROPS, INVENTS, KEEPS_DATA, Repair
from heal_engine.healers.builtin.scene import Scene
from heal_guard.healcore.rules import HARMLESS_MODULES

# For a key that comes from the data. Each holds for any other key that it happens to mend.
_KEY_SPELLINGS = {
    "str": (
        ("{0}.strip()", "has white space around it"),
        ("{0}.strip().lower()", "differs from a key only in case"),
        ("{0}.strip().upper()", "differs from a key only in case"),
        ("{0}.strip().title()", "differs from a key only in case"),
        ("int({0})", "is text, and the keys are numbers"),
    ),
    "int": (("str({0})", "is a number, and the keys are text"),),
    "bytes": (("{0}.decode()", "is bytes, and the keys are text"),),
}
_ANOTHER = "It may be another thing with a like name."


def respellings(scene: Scene) -> Iterator[Repair]:
    """It is there, under what is plainly the same name."""
    node, kinds = scene.culprit, scene.crash.error_types
    if isinstance(node, ast.Subscript) and "KeyError" in kinds:
        yield from _keys(scene, node)
    elif isinstance(node, ast.Subscript) and "TypeError" in kinds:
        key = node.slice.value if isinstance(node.slice, ast.Constant) else None
        if isinstance(key, str) and key.isidentifier():
            reason = f"`{key}` is an attribute here, not a key."
            yield Repair(node, f"{syntax.spelt(node.value)}.{key}", reason, lasting=False)
    elif isinstance(node, ast.Attribute) and "AttributeError" in kinds:
        yield from _attributes(scene, node)
    elif isinstance(node, ast.Name) and "NameError" in kinds:
        yield from _names(scene, node)


def _keys(scene: Scene, node: ast.Subscript) -> Iterator[Repair]:
    container, key = scene.value(node.value), scene.value(node.slice)
    if container is None or key is None:
        return
    source = ast.unparse(node.slice)
    is_literal = isinstance(node.slice, ast.Constant)
    for spelling, why in () if is_literal else _KEY_SPELLINGS.get(key.type, ()):
        yield Repair(node.slice, spelling.format(source), f"`{source}` {why}.")
    wanted = _text(key.text)
    names = [name for name in map(_text, container.keys) if name is not None]
    for name, mark in nearest(wanted, names) if wanted is not None else ():
        # Two values of the data that look alike, such as two surnames, need not be the same.
        yield Repair(
            node.slice,
            repr(name),
            f"There is no key {wanted!r}; the nearest is {name!r}.",
            mark if is_literal else "inventing",
            None if is_literal else f"{source} == {wanted!r}",
            lasting=False,
            doubt=None if _folded(name) == _folded(wanted or "") else _ANOTHER,
        )
    if isinstance(scene.statement, ast.AugAssign) and scene.statement.target is node:
        yield Repair(node, "0", "The key is new, so start its count at zero.", "inventing")


def _attributes(scene: Scene, node: ast.Attribute) -> Iterator[Repair]:
    owner, source = scene.value(node.value), syntax.spelt(node.value)
    if owner is None or owner.type == "NoneType":
        return
    if repr(node.attr) in owner.keys:
        yield Repair(
            node,
            f"{source}[{node.attr!r}]",
            f"`{node.attr}` is a key here, not an attribute.",
            lasting=False,
        )
    for name, mark in nearest(node.attr, owner.attributes):
        # `_total` is often the raw form of `total`, and not the same thing.
        if mark == "derived" and name.startswith("_") == node.attr.startswith("_"):
            reason = f"There is no attribute `{node.attr}`; the nearest is `{name}`."
            doubt = _if_plural(name, node.attr)
            yield Repair(node, f"{source}.{name}", reason, lasting=False, doubt=doubt)


def _names(scene: Scene, node: ast.Name) -> Iterator[Repair]:
    if scene.crash.error != "NameError":
        return  # an unbound local is spelt right, and has no value
    if node.id in HARMLESS_MODULES:
        yield Repair(
            node,
            node.id,
            f"`{node.id}` was never imported.",
            lasting=False,
            before=f"import {node.id}",
        )
    for name, mark in nearest(
        node.id, [*scene.variables, *scene.crash.global_names, *dir(builtins)]
    ):
        yield Repair(
            node,
            name,
            f"There is no name `{node.id}`; the nearest is `{name}`.",
            mark,
            lasting=False,
            doubt=_if_plural(name, node.id),
        )


def _if_plural(a: str, b: str) -> str | None:
    return _ANOTHER if a == f"{b}s" or b == f"{a}s" else None


def relatives(scene: Scene) -> Iterator[Repair]:
    """An object within reach has it, or it has been renamed."""
    node = scene.culprit
    if isinstance(node, ast.Attribute) and scene.raised("AttributeError"):
        yield from _held_elsewhere(scene, node, node.attr)
        yield from _renamed(scene, node)
        owner = scene.value(node.value)
        if owner and owner.type != "NoneType" and node.attr in ("__name__", "__qualname__"):
            named = f"type({ast.unparse(node.value)}).{node.attr}"
            reason = "It has no name of its own, so take that of its class."
            yield Repair(node, named, reason, lasting=False, cost=KEEPS_DATA + 6)
        # The object is not there yet, or no longer. One like it may be.
        if owner and owner.type == "NoneType" and isinstance(node.value, ast.Attribute):
            yield from _held_elsewhere(scene, node.value, node.value.attr)
    elif isinstance(node, ast.Subscript) and scene.raised("KeyError", "TypeError"):
        key = scene.value(node.slice)
        if name := key and _text(key.text):
            yield from _held_elsewhere(scene, node, name)
    elif isinstance(node, ast.Name) and scene.raised("NameError"):
        yield from _held_elsewhere(scene, node, node.id)


def _held_elsewhere(scene: Scene, node: ast.expr, name: str) -> Iterator[Repair]:
    owner = ast.unparse(getattr(node, "value", node))
    # Unrelated objects share the names of their methods, and not what those work on.
    is_method = getattr(scene.parent(node), "func", None) is node
    elsewhere = DROPS + 2 if is_method and not scene.lacks_a_value else KEEPS_DATA + 7
    for place, source in enumerate(scene.lab.holders(name)):
        if source != ast.unparse(node):
            is_part = source.startswith((f"{owner}.", f"{owner}["))
            cost = (KEEPS_DATA if is_part else elsewhere) + 2 * source.count(".") + place / 2
            reason = f"`{ast.unparse(node)}` is not there, but `{source}` is."
            yield Repair(node, source, reason, lasting=False, cost=cost)


def _renamed(scene: Scene, node: ast.Attribute) -> Iterator[Repair]:
    owner, source = scene.value(node.value), syntax.spelt(node.value)
    if owner is None or owner.type == "NoneType":
        return
    call = scene.parent(node)
    is_called = isinstance(call, ast.Call) and call.func is node
    for name in owner.attributes:
        if _stem(name) == _stem(node.attr):
            reason = f"There is no attribute `{node.attr}`, but there is `{name}`."
            forms = [(node, f"{source}.{name}")]
            if isinstance(call, ast.Call) and is_called and not (call.args or call.keywords):
                forms += [(call, f"{source}.{name}")]  # type: ignore[list-item]
            if not is_called and name.lstrip("_").startswith("get"):
                forms = [(node, f"{source}.{name}()")]
            for part, form in forms:
                yield Repair(part, form, reason, lasting=False, cost=KEEPS_DATA + 1)
    similar = difflib.get_close_matches(node.attr, owner.attributes, n=4, cutoff=0.6)
    # A method that has been renamed tends to keep its first word and to get longer.
    similar.sort(key=lambda name: len(name) < len(node.attr))
    for place, name in enumerate(similar):
        reason = f"There is no attribute `{node.attr}`; `{name}` is like it."
        mark: Mark = "derived" if is_called else "inventing"
        cost = (KEEPS_DATA + 9 if is_called else INVENTS + 4) + place
        yield Repair(node, f"{source}.{name}", reason, mark, lasting=False, cost=cost)


def _stem(name: str) -> str:
    return _folded(re.sub(r"^_*(get|is|has|to|as|iter)_?(?=.)", "", name)).removesuffix("s")


def nearest(wanted: str, names: Iterable[str]) -> Iterator[tuple[str, Mark]]:
    """A name that is plainly the same one, respelt or mistyped; or else a guess, marked as one."""
    others = [name for name in dict.fromkeys(names) if name != wanted]
    same = [name for name in others if _folded(name) == _folded(wanted)]
    same = same or [name for name in others if _is_slip(_folded(wanted), _folded(name))]
    if len(same) == 1:
        yield same[0], "derived"
    else:
        yield from (
            (name, "inventing") for name in difflib.get_close_matches(wanted, same or others, n=1)
        )


def _folded(name: str) -> str:
    return re.sub(r"[\s_\ufeff-]", "", name).casefold()


def _is_slip(a: str, b: str) -> bool:
    """One letter added, dropped or swapped with the next. A changed one may be another word."""
    if min(len(a), len(b)) < 4 or re.findall(r"\d+", a) != re.findall(r"\d+", b):
        return False
    short, long = sorted((a, b), key=len)
    dropped = any(long[:n] + long[n + 1 :] == short for n in range(len(long)))
    return dropped or any(a[:n] + a[n + 1] + a[n] + a[n + 2 :] == b for n in range(len(a) - 1))


def _text(source: str) -> str | None:
    try:
        value = ast.literal_eval(source)
    except (SyntaxError, ValueError):
        return None
    return value if isinstance(value, str) and "<redacted>" not in value else None
