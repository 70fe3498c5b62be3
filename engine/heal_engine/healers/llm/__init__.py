"""The healer that asks a language model, through any OpenAI-compatible endpoint."""

from collections.abc import Iterator

from heal_engine.context import Sources
from heal_engine.heal import Heal
from heal_engine.healers import GaveUp, Turn
from heal_engine.healers.budget import Budgets
from heal_engine.healers.llm import actions, prompt, tools
from heal_engine.healers.llm.chat import Chat, Endpoint
from heal_engine.options import ModelLimits, ModelOptions

_NAME = "llm"
_MOST_USELESS_REPLIES = 3
_MOST_REJECTED_HEALS = 5


class LlmHealer:
    def __init__(self, model: ModelOptions, limits: ModelLimits) -> None:
        self._endpoint, self._budgets = Endpoint(model), Budgets(limits, model.price)

    def suggest(self, turn: Turn) -> Iterator[Heal]:
        crash, budget = turn.crash, self._budgets.of(turn.crash)
        turn.tell(f"asking {self._endpoint.model.name}")
        sources = Sources(crash, turn.paused.redact)
        opening = prompt.opening(turn, sources, budget.limits.context_tokens)
        chat = Chat(self._endpoint, budget, turn, opening)
        useless = rejected = 0
        while useless < _MOST_USELESS_REPLIES:
            useless += 1
            for call in chat.ask():
                action = call.action
                if isinstance(action, actions.GiveUp):
                    raise GaveUp(f"the model gave up: {action.reason}", deliberate=True)
                if isinstance(action, actions.Unusable):
                    chat.answer(call, action.problem)
                    continue
                if not isinstance(action, actions.SubmitHeal | actions.PassToCaller):
                    useless = useless if chat.is_repeat(action) else 0
                    chat.answer(call, tools.run(action, turn, sources))
                    continue
                heal = actions.heal_of(action, crash, _NAME)
                if objection := actions.objection(heal, turn):
                    chat.answer(call, objection)
                    continue
                yield heal
                useless, rejected = 0, rejected + 1
                if rejected >= _MOST_REJECTED_HEALS:
                    raise GaveUp(f"none of the model's {rejected} heals was of use")
                chat.answer(call, actions.not_applied(turn))
        raise GaveUp(f"the model gave {useless} useless replies in a row")
