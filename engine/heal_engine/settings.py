"""The schema of a project's settings."""

import difflib
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from heal_engine.errors import UsageError
from heal_engine.options import ModelLimits

# A cloned project must not be able to choose where the user's data is sent.
_NEVER_FROM_A_PROJECT = {
    "model": "--model or OPENAI_MODEL",
    "base-url": "--base-url or OPENAI_BASE_URL",
    "api-key": "OPENAI_API_KEY",
}


class _Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, alias_generator=lambda name: name.replace("_", "-")
    )


class Limits(_Table):
    calls: PositiveInt = ModelLimits.calls
    tokens: PositiveInt = ModelLimits.tokens
    seconds: PositiveFloat = ModelLimits.seconds
    context_tokens: PositiveInt = ModelLimits.context_tokens


class Settings(_Table):
    format: Literal[1] = 1
    scope: list[str] = []
    healer: Literal["auto", "builtin", "llm", "none"] = "auto"
    limits: Limits = Field(default_factory=Limits)


def validate(table: Any, source: str) -> Settings:
    try:
        return Settings.model_validate(table)
    except ValidationError as error:
        problems = "; ".join(_explain(problem) for problem in error.errors())
        raise UsageError(f"{source}: {problems}") from None


def _explain(problem: Any) -> str:
    *parents, last = [str(part) for part in problem["loc"]] or ["the table"]
    key = ".".join([*parents, last])
    if problem["type"] != "extra_forbidden":
        return f"`{key}`: {problem['msg'][0].lower()}{problem['msg'][1:]}"
    if instead := _NEVER_FROM_A_PROJECT.get(last.replace("_", "-")):
        return f"`{key}` never comes from a project's files: use {instead}"
    table: Any = Settings
    for parent in parents:
        table = table.model_fields[parent.replace("-", "_")].annotation
    known = [field.alias for field in table.model_fields.values()]
    nearest = difflib.get_close_matches(last, known, n=1, cutoff=0)[0]
    return f"there is no setting `{key}`; the nearest is `{nearest}`"
