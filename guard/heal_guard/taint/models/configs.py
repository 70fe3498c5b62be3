"""Models of `configparser` and `ChainMap`, which keep one option's taint apart from the others."""

from __future__ import annotations

import re
from typing import Any

from heal_guard.resolve import UNKNOWN, is_a, is_known, peek
from heal_guard.taint.models import reading
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.operators import Mapping
from heal_guard.taint.models.standard import model
from heal_guard.taint.state.attributes import attributes_of
from heal_guard.taint.state.plan import Call
from heal_guard.taint.values import Draft, Taint, Value, sequence

_PARSER, _SECTION = "configparser.RawConfigParser", "configparser.SectionProxy"
_REFERENCE = re.compile(r"%\(([^)]+)\)s|\$\{(?:[^}:]*:)?([^}]+)\}")


class _Section:
    """The section that a call names, and the arguments after that name."""

    def __init__(self, ev: Evaluation, call: Call) -> None:
        assert call.receiver is not None
        self._ev, self._node = ev, call.node
        owner = call.receiver
        self.parser, given = owner.obj, call.args
        if type(owner.obj).__name__ == "SectionProxy":
            self.parser = peek(owner.obj, "_parser")
            given = [Value(peek(owner.obj, "_name")), *given]
        self.name, self.args = given[0].obj, given[1:]
        whole = ev.heap.whole(self.parser) or ev.heap.whole(owner.obj)
        self.taint = owner.taint or given[0].taint or whole
        is_stock = type(self.parser).__module__ == "configparser"
        self.is_plain = (
            is_stock and "optionxform" not in vars(self.parser) and type(self.name) is str
        )

    def options(self) -> Any:
        if self.name == self.parser.default_section:
            return peek(self.parser, "_defaults")
        return peek(self.parser, "_sections").get(self.name, {})

    def read(self, names: list[str]) -> Taint | None:
        """The taint of these options, of their defaults, and of the options that they name."""
        ev, sections = self._ev.quietly(), peek(self.parser, "_sections")
        taint = self.taint or reading.entry(ev, self._node, Value(sections), self.name).taint
        layers = [self.options(), peek(self.parser, "_defaults")]
        for name in names:
            for layer in layers:
                option = reading.entry(ev, self._node, Value(layer), name)
                taint = taint or option.taint
                text = option.obj if type(option.obj) is str else ""
                if "${" in text and len(layers) == 2:
                    layers += sections.values()
                named = ("".join(groups).lower() for groups in _REFERENCE.findall(text))
                names += [each for each in named if each not in names]
        return taint

    def store(self, values: dict[str, Value], cause: Taint | None) -> None:
        ev, before = self._ev, set(self.options())
        sections, may_clear = peek(self.parser, "_sections"), ev.is_certain
        is_new = self.name not in sections and self.name != self.parser.default_section

        def store() -> None:
            options = self.options()
            if cause is not None and is_new:
                ev.heap.taint_presence(sections, self.name, cause)
            for name, value in values.items():
                taint = ev.along(cause or ev.members.deep(value), f"goes into the option {name!r}")
                if taint or (may_clear and options.get(name) is value.obj):
                    ev.heap.put(options, name, taint, options.get(name))
                if cause is not None and name not in before:
                    ev.heap.taint_presence(options, name, cause)

        if not ev.is_quiet:
            ev.afterwards(store)


@model(f"{_PARSER}.{{get,getint,getfloat,getboolean,has_option}}", 2)
@model(f"{_SECTION}.{{get,__getitem__,__contains__}}")
def _get_option(ev: Evaluation, call: Call) -> Value | None:
    section = _Section(ev, call)
    if not section.is_plain or type(section.args[0].obj) is not str or "vars" in call.keywords:
        return None
    others = [each for name, each in call.keywords.items() if name != "_impl"]
    name = section.args[0].obj.lower()
    taint = section.read([name]) or ev.members.any_deep(section.args + others)
    ev.at_risk(taint, "value")
    text = section.options().get(name)
    is_text = call.name in ("get", "__getitem__") and "_impl" not in call.keywords
    is_as_written = type(text) is str and "%" not in text and "$" not in text
    return Value(text if is_text and is_as_written else UNKNOWN, taint)


@model(f"{_PARSER}.{{items,options,has_section}}")
@model(f"{_SECTION}.{{items,keys,values}}", 0)
def _get_section(ev: Evaluation, call: Call) -> Value | None:
    section = _Section(ev, call)
    if not section.is_plain or section.args or call.keywords:
        return None
    if call.name == "has_section":
        return Value(taint=section.read([]))
    layers = [section.options(), section.parser.defaults()]
    taint = section.read([name for layer in layers for name in layer])
    return Value(taint=taint or ev.members.any_deep(map(Value, layers)))


@model(f"{_PARSER}.__getitem__")
def _proxy(ev: Evaluation, call: Call) -> Value | None:
    section = _Section(ev, call)
    proxies: Any = (attributes_of(section.parser) or {}).get("_proxies")
    if not section.is_plain or not is_a(proxies, dict) or section.name not in proxies:
        return None
    return Value(proxies[section.name], section.read([]))


@model(f"{_PARSER}.set", 3)
@model(f"{_SECTION}.{{__setitem__,setdefault}}", 2)
def _set_option(ev: Evaluation, call: Call) -> Value | None:
    section = _Section(ev, call)
    name, value = section.args[:2]
    if not section.is_plain or type(name.obj) is not str or name.taint or section.taint:
        return None
    section.store({name.obj.lower(): value}, call.control)
    return Value(taint=section.read([name.obj.lower()]) or ev.members.deep(value))


@model(f"{_PARSER}.{{__setitem__,add_section}} {_SECTION}.update")
def _set_section(ev: Evaluation, call: Call) -> Value | None:
    section, given = _Section(ev, call), Mapping(ev)
    for source in section.args:
        given.merge(source)
    if not section.is_plain or section.taint or call.keywords or not given.is_exact():
        return None
    replaced = section.options() if call.name == "__setitem__" else ()
    values = {str(name).lower(): value for name, value in given.draft.parts.items()}
    section.store({**dict.fromkeys(replaced, Value()), **values}, call.control)
    return Value(None)


@model(f"{_PARSER}.read_dict")
def _set_sections(ev: Evaluation, call: Call) -> Value | None:
    given = Mapping(ev)
    given.merge(call.args[0])
    if not given.is_exact() or not is_known(call.function):
        return None
    parts = [[Value(name), options] for name, options in given.draft.parts.items()]
    done = [_set_section(ev, call.of(call.function, args, call.receiver)) for args in parts]
    return Value(None) if all(done) else None


@model("collections.ChainMap.__init__")
def _chain_map(ev: Evaluation, call: Call) -> Value:
    return Value(draft=Draft(call.function, {"maps": sequence(list, call.args)}))


@model("collections.ChainMap.__getitem__")
def _first_that_has(ev: Evaluation, call: Call) -> Value | None:
    assert call.receiver is not None
    maps, key = reading.attribute(ev, call.node, call.receiver, "maps"), call.args[0]
    choice = ev.members.shape(maps)
    for each in ev.members.apart(maps) or ():
        there = reading.presence(ev, each, key)
        choice = choice or there.taint
        if there.obj is not False:
            return (
                reading.item(ev, call.node, each, key).under(choice) if there.obj is True else None
            )
    return None
