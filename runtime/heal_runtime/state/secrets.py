"""Find the secrets among live values, so that they are known again under other names."""

from __future__ import annotations

import collections
import types
from itertools import islice
from typing import Any, Iterable, Iterator

from heal_guard.resolve import instance_dict, is_a, peek
from heal_runtime.loading import sources
from heal_runtime.secrets.forms import is_pin, is_secret
from heal_runtime.secrets.redaction import Redactor
from heal_runtime.state.values import attributes, fields_of, named_items, names_of

_MOST_VALUES, _MOST_MEMBERS, _MOST_ITEMS, _DEEPEST = 20_000, 100, 12, 3
_LONGEST_TEXT = 4000
_TEXTS: tuple[Any, ...] = (str, bytes, bytearray)
_SEQUENCES: tuple[Any, ...] = (list, tuple, set, frozenset)


def learn_secrets(redactor: Redactor, variables: Iterable[tuple[Any, Any]]) -> None:
    pending = collections.deque((name, value, 0, False) for name, value in variables)
    searched = dict(redactor.searched)
    for _ in range(_MOST_VALUES):
        if not pending:
            redactor.searched = searched  # only now is it true of all of them
            return
        name, value, depth, is_in_a_secret = pending.popleft()
        name, kind = name if type(name) is str else "", type(value)
        if kind is int:
            if is_pin(name, value):
                redactor.learn(str(value), name)
        elif is_a(value, _TEXTS):
            text = _start_of(value)
            if is_in_a_secret or is_secret(name, text):
                redactor.learn(text, name)
            if not name.startswith("__"):
                redactor.learn_from(text)
        elif not (value is None or kind is bool or kind is float or kind is types.FunctionType):
            # All that a secret container holds is secret; an object has harmless parts too.
            inherits = (is_in_a_secret or is_secret(name)) and is_a(value, (dict, *_SEQUENCES))
            if depth < searched.get((id(value), inherits), _DEEPEST):
                searched[id(value), inherits] = depth
                try:
                    pending.extend([(k, v, depth + 1, inherits) for k, v in _members(value)])
                except RuntimeError:  # another thread changed it meanwhile
                    pass


def _start_of(value: Any) -> str:
    base = next(kind for kind in _TEXTS if is_a(value, kind))
    start = base.__getitem__(value, slice(_LONGEST_TEXT))
    return str(start if base is str else start.decode("latin-1"))


def _members(value: Any) -> Iterator[tuple[Any, Any]]:
    if is_a(value, dict):
        pairs = list(islice(dict.items(value), _MOST_MEMBERS))
        return zip(names_of(pairs), (each for _, each in pairs))
    if is_a(value, _SEQUENCES):
        base = next(kind for kind in _SEQUENCES if is_a(value, kind))
        items = list(islice(base.__iter__(value), _MOST_ITEMS))
        return zip(fields_of(value), items) if fields_of(value) else named_items(items)
    if is_a(value, types.ModuleType):
        # Such as `settings.DB_PASSWORD`. What a module imports is not searched from here.
        path = peek(value, "__file__")
        is_programs = type(path) is str and path in sources.by_path
        members = list(instance_dict(value).items()) if is_programs else []
        return (
            (name, each)
            for name, each in members
            if name != "__builtins__" and not is_a(each, (types.ModuleType, type))
        )
    return islice(attributes(value).items(), _MOST_MEMBERS)
