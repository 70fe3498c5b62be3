"""Build the healer that the user asked for."""

from collections.abc import Iterator

from heal_engine.heal import Heal
from heal_engine.healers import GaveUp, Healer, Turn
from heal_engine.healers.builtin import BuiltinHealer
from heal_engine.healers.given import NoHealer, SkipHealer
from heal_engine.options import HealerOptions


def choose_healer(options: HealerOptions) -> Healer:
    if options.name == "none":
        return NoHealer()
    if options.name == "skip":
        return SkipHealer()
    if agent := options.agent:
        from heal_engine.healers.agents import AgentHealer

        return AgentHealer(agent, options)
    if options.name == "builtin" or options.model is None:
        return BuiltinHealer()
    from heal_engine.healers.llm import LlmHealer  # `openai` takes a second to import
    from heal_engine.healers.llm.one_shot import OneShotHealer

    if options.name == "one-shot":
        return OneShotHealer(options.model, options.limits)
    llm = LlmHealer(options.model, options.limits)
    return llm if options.name == "llm" else _Fallback(llm, BuiltinHealer())


class _Fallback:
    """If the model fails or runs out, the built-in rules still get their chance."""

    def __init__(self, first: Healer, second: Healer) -> None:
        self._first, self._second = first, second

    def suggest(self, turn: Turn) -> Iterator[Heal]:
        try:
            yield from self._first.suggest(turn)
        except GaveUp as error:
            if error.deliberate:
                raise
            turn.tell(f"{error}; trying the built-in rules", is_warning=True)
            yield from self._second.suggest(turn)
