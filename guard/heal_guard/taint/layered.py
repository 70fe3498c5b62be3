"""Models of library objects that keep settings in plain dictionaries, one apart from another."""

from __future__ import annotations

import collections
import weakref
from typing import Any

from heal_guard.resolve import MISSING, is_a, is_known, peek
from heal_guard.taint import reading, storing
from heal_guard.taint.evaluation import Evaluation
from heal_guard.taint.models import model
from heal_guard.taint.plan import Call
from heal_guard.taint.values import Draft, Value, sequence

_GETTERS = "{get,getint,getfloat,getboolean}"


@model("collections.ChainMap.__init__")
def _chain_map(ev: Evaluation, call: Call) -> Value | None:
    if call.function is not collections.ChainMap:
        return None
    return Value(draft=Draft(collections.ChainMap, {"maps": sequence(list, call.args)}))


@model("{collections.UserDict,weakref.WeakKeyDictionary}.__setitem__", 2)
def _set_entry(ev: Evaluation, call: Call) -> Value | None:
    found = _entry(ev, call)
    if found is None:
        return None
    storing.item(ev, call.node, *found, call.args[1], is_raw=True)
    return Value(None)


@model("{collections.UserDict,weakref.WeakKeyDictionary}.__getitem__")
def _get_entry(ev: Evaluation, call: Call) -> Value | None:
    found = _entry(ev, call)
    if found is None or found[1].obj not in found[0].obj:
        return None
    return reading.item(ev, call.node, *found, is_raw=True)


def _entry(ev: Evaluation, call: Call) -> tuple[Value, Value] | None:
    """The dictionary that a wrapper keeps its entries in, and the key there."""
    assert call.receiver is not None
    owner, key = call.receiver, call.args[0]
    is_changed = owner.taint or id(owner.obj) in ev.heap.shadows or ev.members.own(key)
    if is_changed or not (is_known(key.obj) and reading.is_hashable(key.obj)):
        return None
    data = reading.attribute(ev, call.node, owner, "data")
    if type(data.obj) is not dict:
        return None
    if is_a(owner.obj, collections.UserDict):
        return data, key
    kind: Any = type(key.obj)
    is_by_identity = kind.__hash__ is object.__hash__ and kind.__weakrefoffset__
    return (data, Value(weakref.ref(key.obj))) if is_by_identity else None


@model("configparser.SectionProxy.{items,keys,values}", 0)
def _whole_section(ev: Evaluation, call: Call) -> Value | None:
    assert call.receiver is not None
    section = call.receiver
    parser = peek(section.obj, "_parser")
    if type(parser).__module__ != "configparser" or section.taint:
        return None
    layers = [peek(parser, "_sections").get(peek(section.obj, "_name"), {}), parser.defaults()]
    is_built_from_others = any("$" in str(text) for each in layers for text in each.values())
    if is_built_from_others or not ev.heap.shadows.keys().isdisjoint(
        map(id, (parser, section.obj))
    ):
        return None
    return None if ev.members.any_deep(map(Value, layers)) else Value()


@model("configparser.RawConfigParser.set", 3)
@model("configparser.SectionProxy.__setitem__", 2)
def _set_option(ev: Evaluation, call: Call) -> Value | None:
    found = _option(ev, call)
    if found is None:
        return None
    options, name, (value, *_) = found
    storing.item(ev, call.node, options, name, value, is_raw=True)
    return Value(None)


@model(f"configparser.RawConfigParser.{_GETTERS}", 2)
@model("configparser.SectionProxy.{get,__getitem__}")
def _get_option(ev: Evaluation, call: Call) -> Value | None:
    found = _option(ev, call)
    text = found and found[0].obj.get(found[1].obj)
    # A default may stand in for a missing option, and one option may be built from others.
    if found is None or type(text) is not str or "%" in text or "$" in text or call.keywords:
        return None
    taint = reading.item(ev, call.node, found[0], found[1], is_raw=True).taint
    ev.at_risk(taint, "value")
    return Value(taint=taint)


@model("configparser.RawConfigParser.__getitem__")
def _section(ev: Evaluation, call: Call) -> Value | None:
    assert call.receiver is not None
    parser, name = call.receiver, call.args[0]
    proxies: Any = peek(parser.obj, "_proxies")
    if not is_a(proxies, dict) or type(name.obj) is not str or name.obj not in proxies:
        return None
    shadow = ev.heap.shadows.get(id(parser.obj))
    return Value(proxies[name.obj], parser.taint or name.taint or (shadow and shadow.whole) or None)


def _option(ev: Evaluation, call: Call) -> tuple[Value, Value, list[Value]] | None:
    """The dictionary of its section, its name, and the other arguments."""
    assert call.receiver is not None
    owner, args = call.receiver, call.args
    parser = owner.obj
    if type(parser).__name__ == "SectionProxy":
        parser, args = peek(parser, "_parser"), [Value(peek(parser, "_name")), *args]
    is_plain = type(parser).__module__ == "configparser" and "optionxform" not in vars(parser)
    if not is_plain or any(type(each.obj) is not str or each.taint for each in args[:2]):
        return None
    options = peek(parser, "_sections").get(args[0].obj, MISSING)
    is_changed = id(parser) in ev.heap.shadows or id(owner.obj) in ev.heap.shadows
    if not is_known(options) or not is_a(options, dict) or is_changed or owner.taint:
        return None
    return Value(options), Value(args[1].obj.lower()), args[2:]
