"""Read an agent's traffic with its model, in the Chat Completions or the Responses API."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import ValidationError

from heal_engine.healers.budget import Counted

Item = dict[str, Any]


def commands(request: Item) -> Iterator[tuple[str, str, str]]:
    """The id, the text and the output of each tool call in the history that `request` carries."""
    items = _history(request)
    outputs = {key: _text(item[field]) for item, key, field in _outputs(items)}
    for item in items:
        calls = [item] if str(item.get("type")).endswith("_call") else item.get("tool_calls")
        for call in _dicts(calls):
            key = str(call.get("call_id") or call.get("id"))
            yield (
                key,
                _command(next(iter(_dicts([call.get("function")])), call)),
                outputs.get(key, ""),
            )


def redact_outputs(request: Item, redact: Callable[[str], str]) -> None:
    """Only these come from the machine. The rest may be signed, or the agent's own words."""
    for item, _, field in _outputs(_history(request)):
        if isinstance(item[field], str):
            item[field] = redact(item[field])
        for part in _dicts(item[field]):
            if isinstance(part.get("text"), str):
                part["text"] = redact(part["text"])


def counted(body: bytes) -> Counted | None:
    """The usage in an answer, which is one JSON object or a stream of events."""
    events = [line[5:] for line in body.splitlines() if line.startswith(b"data:")]
    for event in reversed(events or [body]):
        try:
            found = json.loads(event)
            return Counted.model_validate(found.get("response", found)["usage"])
        except (ValueError, ValidationError, AttributeError, KeyError, TypeError):
            continue
    return None


def _history(request: Item) -> list[Item]:
    return _dicts(request.get("messages") or request.get("input"))


def _outputs(items: list[Item]) -> Iterator[tuple[Item, str, str]]:
    """Each tool's answer, the id of its call, and the key under which its text is."""
    for item in items:
        if item.get("role") == "tool" and "content" in item:
            yield item, str(item.get("tool_call_id")), "content"
        elif str(item.get("type")).endswith("_call_output") and "output" in item:
            yield item, str(item.get("call_id")), "output"


def _command(call: Item) -> str:
    given = call.get("arguments") or call.get("input") or json.dumps(call.get("action", {}))
    try:
        arguments = json.loads(given) if isinstance(given, str) else given
    except ValueError:
        arguments = None
    if isinstance(arguments, dict) and "path" not in arguments:  # an editor has a `command` too
        command = arguments.get("command") or arguments.get("cmd")
        if command:
            return " ".join(map(str, command)) if isinstance(command, list) else str(command)
    return f"{call.get('name', 'shell')} {given}"


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(str(part.get("text", "")) for part in _dicts(content))


def _dicts(value: object) -> list[Item]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
