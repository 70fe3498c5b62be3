"""Models of text templates, which use only the fields that they name."""

from __future__ import annotations

import contextlib
import re
from _string import formatter_field_name_split, formatter_parser  # type: ignore[import-not-found]
from typing import Any

from heal_guard.resolve import MISSING, UNKNOWN, is_known, peek
from heal_guard.taint.models import reading
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.standard import model
from heal_guard.taint.state.attributes import attributes_of
from heal_guard.taint.state.plan import Call
from heal_guard.taint.values import CLEAN, Draft, Value

# In a Jinja template's source, and in its compiled code.
_OTHER_TEMPLATES = {"extends", "include", "import", "debug"} | {
    "get_template",
    "select_template",
    "get_or_select_template",
}


@model("builtins.str.{format,format_map}", 0)
def _format(ev: Evaluation, call: Call) -> Value | None:
    template = call.receiver or CLEAN
    mapping = call.args[0] if call.name == "format_map" and call.args else None
    if type(template.obj) is not str or call.spread or (mapping and not reading.is_dict(mapping)):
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
    is_plain = type(owner.obj).__module__ == "string" and not (
        mapping and not reading.is_dict(mapping)
    )
    text = peek(owner.obj, "template") if is_plain else MISSING
    if type(text) is not str or call.spread:
        return None
    names = re.findall(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)", text)
    given = [name for name in names if mapping or name in call.keywords]
    return _text_of(ev, [owner, *(_named(ev, call, mapping, name) for name in given)])


def _named(ev: Evaluation, call: Call, mapping: Value | None, name: str) -> Value:
    if mapping is None or name in call.keywords:
        return call.keywords[name]
    return reading.entry(ev, call.node, mapping, name)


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


@model("jinja2.Environment.{get_template,from_string} jinja2.Template.__init__")
def _jinja_template(ev: Evaluation, call: Call) -> Value | None:
    """The environment only caches it. Its globals and filters are read when it is rendered."""
    given, owner = call.args[0], call.receiver
    if len(call.args) > 1 or call.keywords or (owner and not is_known(owner.obj)):
        return None
    if owner is None:
        return Value(taint=given.taint, draft=Draft(call.function, {"source": given}))
    source = _loaded(ev, call, owner.obj) if call.name == "get_template" else given
    draft = Draft(peek(owner.obj, "template_class"), {"environment": owner, "source": source})
    return Value(taint=owner.taint or ev.members.any_deep([given, source]), draft=draft)


def _loaded(ev: Evaluation, call: Call, environment: Any) -> Value:
    name = call.args[0].obj
    loader = reading.attribute(ev, call.node, Value(environment), "loader")
    if type(loader.obj).__name__ == "DictLoader" and type(name) is str:
        return reading.entry(
            ev, call.node, reading.attribute(ev, call.node, loader, "mapping"), name
        )
    text = UNKNOWN
    if type(loader.obj).__name__ in ("FileSystemLoader", "PackageLoader") and type(name) is str:
        with contextlib.suppress(OSError, ValueError):  # the program's own call will say so
            text = loader.obj.get_source(environment, name)[0]
    return Value(text, ev.members.deep(loader))


@model("jinja2.Template.render jinja2.render", 0)
def _jinja_render(ev: Evaluation, call: Call) -> Value | None:
    template = call.receiver or CLEAN
    contexts = [*call.args, *call.mappings, Value(draft=Draft(dict, dict(call.keywords)))]
    if template.draft is not None:
        environment = template.draft.parts.get("environment", Value(None))
        text = template.draft.parts["source"].obj
    else:
        environment = reading.attribute(ev, call.node, template, "environment")
        contexts.append(Value(peek(peek(template.obj, "globals"), "maps")[0]))
        text = _words_of(template.obj)
    used = [Value(taint=template.taint or ev.heap.whole(template.obj) or environment.taint)]
    for name in list(attributes_of(environment.obj) or ()):
        setting = reading.attribute(ev, call.node, environment, name)
        if name in ("globals", "filters", "tests"):
            contexts.append(setting)
        elif name not in ("cache", "loader"):
            used.append(setting)
    words = set(re.findall(r"\w+", text)) if type(text) is str else None
    if words is None or words & _OTHER_TEMPLATES or not all(map(reading.is_dict, contexts)):
        loader = reading.attribute(ev, call.node, environment, "loader")
        return _text_of(ev, [*used, *contexts, loader])
    used += [reading.entry(ev, call.node, each, word) for each in contexts for word in words]
    return _text_of(ev, used)


def _words_of(template: Any) -> str:
    """Jinja compiles a template into functions, in which its names are constants."""
    codes = [each.__code__ for each in (template.root_render_func, *template.blocks.values())]
    for code in codes:
        codes += [each for each in code.co_consts if type(each) is type(code)]
    words = (each for code in codes for each in (*code.co_consts, *code.co_names))
    return " ".join(each for each in words if type(each) is str)
