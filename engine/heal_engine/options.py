"""What the user chose. Plain data, so that starting a program imports nothing slow."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from heal_engine.errors import UsageError

HEALERS = ("auto", "builtin", "llm", "none")


@dataclass(frozen=True)
class ModelOptions:
    name: str
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    # Is shown the first request of each conversation, and says whether it may be sent.
    approve: Callable[[dict[str, Any]], bool] | None = field(default=None, compare=False)
    # Takes the place of an endpoint: answers plain messages with text, or raises `OSError`.
    relay: Callable[[list[dict[str, Any]]], str] | None = field(default=None, compare=False)

    @classmethod
    def configured(
        cls, name: str | None = None, base_url: str | None = None
    ) -> "ModelOptions | None":
        """The user's model, or None. A key alone is no wish to send anything anywhere."""
        name = name or os.environ.get("OPENAI_MODEL")
        if not name:
            return None
        base_url = base_url or os.environ.get("OPENAI_BASE_URL") or None
        if base_url and not _is_web_address(base_url):
            raise UsageError(
                f"the model's address must start with http:// or https://, not {base_url!r}"
            )
        return cls(name, base_url, os.environ.get("OPENAI_API_KEY") or None)


@dataclass(frozen=True)
class ModelLimits:
    """For one error, over all the frames that get a turn."""

    calls: int = 12
    tokens: int = 80_000
    seconds: float = 120.0
    context_tokens: int = 6_000


@dataclass(frozen=True)
class HealerOptions:
    name: str = "auto"
    model: ModelOptions | None = None
    limits: ModelLimits = ModelLimits()

    def __post_init__(self) -> None:
        if self.name == "llm" and self.model is None:
            raise UsageError("the llm healer needs a model: give --model, or set OPENAI_MODEL")


def _is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
