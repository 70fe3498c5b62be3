"""Cross-file context for a crash, from astroid and the live frames, ranked to fit a budget."""

from heal_engine.context.gather import gather
from heal_engine.context.snippets import count_tokens, render
from heal_engine.context.sources import Sources

__all__ = ["Sources", "count_tokens", "gather", "render"]
