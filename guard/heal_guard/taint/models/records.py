"""Models of pydantic's and SQLAlchemy's records, whose fields are plain attributes."""

from __future__ import annotations

from types import FrameType
from typing import Any

from heal_guard.resolve import UNKNOWN, class_attribute, is_a, peek
from heal_guard.taint.models import reading
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.standard import as_copy, model
from heal_guard.taint.state.attributes import attributes_of
from heal_guard.taint.state.members import Members
from heal_guard.taint.state.plan import Call
from heal_guard.taint.values import Draft, Taint, Value

_SERIALIZERS = ("field_serializers", "model_serializers", "computed_fields")


@model("pydantic.BaseModel.__init__", 0)
def _construct(ev: Evaluation, call: Call) -> Value | None:
    given = Value(draft=Draft(dict, dict(call.keywords)))
    return _validated(ev, call, call.function, [given, *call.mappings])


@model("pydantic.BaseModel.model_validate")
def _validate(ev: Evaluation, call: Call) -> Value | None:
    assert call.receiver is not None
    return None if call.keywords else _validated(ev, call, call.receiver.obj, call.args[:1])


def _validated(ev: Evaluation, call: Call, kind: Any, sources: list[Value]) -> Value | None:
    """Each field depends on its own key, unless a validator may read the others."""
    fields = _fields(kind)
    if fields is None or not all(map(reading.is_dict, sources)):
        return None
    anything = ev.members.any_deep(sources)
    ev.at_risk(anything, "value")
    parts = {}
    for name, field in fields.items():
        keys = {name, field.validation_alias or name} if _is_plain(field) else set()
        found = [reading.entry(ev, call.node, source, key) for source in sources for key in keys]
        tainted = [each for each in found if ev.members.deep(each)]
        inner = _validated(ev, call, _without_none(field.annotation), tainted) if tainted else None
        parts[name] = inner or Value(taint=ev.members.any_deep(tainted) if keys else anything)
        parts[name] = parts[name].under(tainted[0].taint if tainted else None)
    chosen = None
    for validator in _decorators(kind, "field_validators", "model_validators"):
        key = ev.store.deferred.key_of(validator.func)
        results = ev.plan.expect(key)
        names = getattr(validator.info, "fields", ())
        if not names:  # it is given the record, and its steps are followed
            chosen = chosen or next(filter(None, (each.taint for each in results)), None)
        is_given_more = key is None or validator.func.__code__.co_argcount > 2
        for name in parts.keys() if "*" in names else parts.keys() & names:
            own = anything if is_given_more else ev.members.deep(parts[name])
            parts[name] = Value(taint=own or ev.members.any_deep(results))
    return Value(taint=chosen, draft=Draft(kind, parts))


def _without_none(annotation: Any) -> Any:
    choices: Any = getattr(annotation, "__args__", ())
    return choices[0] if choices[1:] == (type(None),) else annotation


def _fields(kind: Any) -> dict[str, Any] | None:
    """None for a class that is no model, or that may do anything with what it is given."""
    if not is_a(kind, type) or peek(kind, "__pydantic_post_init__") is not None:
        return None  # also where it is missing
    is_open = kind.model_config.get("extra") == "allow" or kind.__pydantic_root_model__
    if is_open or kind.__pydantic_custom_init__:
        return None
    modes = {each.info.mode for each in _decorators(kind, "model_validators")}
    if modes - {"after"} or _decorators(kind, "root_validators", "validators"):
        return None
    return dict(kind.model_fields)


def _decorators(kind: Any, *groups: str) -> list[Any]:
    found = class_attribute(kind, "__pydantic_decorators__")
    return [each for group in groups for each in getattr(found, group).values()]


def _is_plain(field: Any) -> bool:
    """Whether it is made from one key alone."""
    if any(hasattr(each, "func") for each in field.metadata):
        return False
    if getattr(field, "default_factory_takes_validated_data", False):
        return False
    return field.validation_alias is None or type(field.validation_alias) is str


@model("pydantic.BaseModel.{model_dump,model_copy}", 0)
def _copy(ev: Evaluation, call: Call) -> Value | None:
    assert call.receiver is not None
    record, update = call.receiver, call.keywords.get("update", Value({}))
    own, kind = attributes_of(record.obj), type(record.obj)
    if record.obj is UNKNOWN or _fields(kind) is None or _decorators(kind, *_SERIALIZERS):
        return None
    if call.args or call.keywords.keys() - {"update", "mode"} or not reading.is_dict(update):
        return None
    parts = {}
    for name in list(own):
        value = reading.attribute(ev, call.node, record, name)
        new = ev.members.deep(reading.entry(ev, call.node, update, name))
        parts[name] = as_copy(ev, value).under(new)
    return Value(draft=Draft(dict if call.name == "model_dump" else kind, parts))


def unflushed(members: Members, frames: list[FrameType]) -> Taint | None:
    """The taint in the objects that an SQLAlchemy session is storing, if one of the frames is."""
    for frame in frames:
        is_flush = frame.f_code.co_name == "_flush"
        if is_flush and frame.f_globals.get("__name__") == "sqlalchemy.orm.session":
            session = frame.f_locals["self"]
            for record in [*session.new, *session.dirty]:
                own = attributes_of(record) or {}
                columns = (members.at(own, name) for name in own if name != "_sa_instance_state")
                taint = members.heap.whole(record) or members.any_deep(columns)
                if taint is not None:
                    return taint
    return None
