"""Models of text templates, which use only the fields that they name."""

from __future__ import annotations

import re
from _string import formatter_field_name_split, formatter_parser  # type: ignore[import-not-found]
from typing import Any

from heal_guard.resolve import MISSING, is_known, peek
from heal_guard.taint import reading
from heal_guard.taint.evaluation import Evaluation
from heal_guard.taint.models import model
from heal_guard.taint.plan import Call
from heal_guard.taint.values import CLEAN, Value


@model("builtins.str.{format,format_map}", 0)
def _format(ev: Evaluation, call: Call) -> Value | None:
    template = call.receiver or CLEAN
    mapping = call.args[0] if call.name == "format_map" and call.args else None
    if type(template.obj) is not str or call.spread or (mapping and not _is_plain(mapping)):
        return None
    used, automatic = [template], iter(range(len(call.args)))
    try:
        for _, field, spec, _ in formatter_parser(template.obj):
            if field is not None:
                if "{" in spec:
                    return None
                first, rest = formatter_field_name_split(field)
                first = next(automatic) if first == "" else first
                value = _named(ev, call, mapping, first) if type(first) is str else call.args[first]
                used.append(_followed(ev, call, value, rest))
    except (ValueError, LookupError, StopIteration):
        return None
    return _text_of(ev, used)


@model("string.Template.__init__")
def _template(ev: Evaluation, call: Call) -> Value | None:
    text = call.args[0]
    is_plain = type(text.obj) is str and call.function.__module__ == "string"
    return Value(call.function(text.obj), text.taint) if is_plain else None


@model("string.Template.{substitute,safe_substitute}", 0)
def _substitute(ev: Evaluation, call: Call) -> Value | None:
    owner, mapping = call.receiver or CLEAN, next(iter(call.args), None)
    is_plain = type(owner.obj).__module__ == "string" and not (mapping and not _is_plain(mapping))
    text = peek(owner.obj, "template") if is_plain else MISSING
    if type(text) is not str or call.spread:
        return None
    names = re.findall(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)", text)
    given = [name for name in names if mapping or name in call.keywords]
    return _text_of(ev, [owner, *(_named(ev, call, mapping, name) for name in given)])


def _is_plain(mapping: Value) -> bool:
    if is_known(mapping.obj):
        return type(mapping.obj) is dict
    return mapping.draft is not None and mapping.draft.kind is dict


def _named(ev: Evaluation, call: Call, mapping: Value | None, name: str) -> Value:
    if mapping is None or name in call.keywords:
        return call.keywords[name]
    there = reading.presence(ev, mapping, Value(name)).taint
    return reading.item(ev, call.node, mapping, Value(name)).under(there)


def _followed(ev: Evaluation, call: Call, value: Value, path: Any) -> Value:
    """As in `{order.lines[0]}`."""
    for is_attribute, key in path:
        if is_attribute:
            value = reading.attribute(ev, call.node, value, key)
        else:
            value = reading.item(ev, call.node, value, Value(key))
    return value


def _text_of(ev: Evaluation, used: list[Value]) -> Value:
    taint = ev.members.any_deep(used)
    ev.at_risk(taint, "value")
    return Value(taint=taint)
