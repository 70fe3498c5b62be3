"""The healer that asks a language model, through any OpenAI-compatible endpoint."""

import os
from collections import OrderedDict
from collections.abc import Iterator

from heal_engine.context import Sources
from heal_engine.heal import PASS_ON, Heal, marked
from heal_engine.healers import GaveUp, Turn
from heal_engine.healers.llm import actions, prompt, tools
from heal_engine.healers.llm.budget import Budget
from heal_engine.healers.llm.chat import Chat, Endpoint
from heal_engine.options import ModelLimits, ModelOptions
from heal_runtime.redaction import Redactor

_NAME = "llm"
_MOST_USELESS_REPLIES = 3
_MOST_REJECTED_HEALS = 5


class LlmHealer:
    def __init__(self, model: ModelOptions, limits: ModelLimits) -> None:
        self._endpoint, self._limits = Endpoint(model), limits
        self._model = model
        self._budgets: OrderedDict[str, Budget] = OrderedDict()

    def suggest(self, turn: Turn) -> Iterator[Heal]:
        crash = turn.crash
        budget = self._budgets.setdefault(crash.id, Budget(self._limits))
        if len(self._budgets) > 64:
            self._budgets.popitem(last=False)
        turn.tell(f"asking {self._model.name}")
        redactor = Redactor(os.environ, filter(None, [self._model.api_key]))
        sources = Sources(crash, turn.paused.redact)
        opening = prompt.opening(turn, sources, self._limits.context_tokens)
        chat = Chat(self._endpoint, budget, redactor, opening, turn.paused.is_abandoned)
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
                heal = _heal(action, turn)
                if heal.passes_on and not crash.has_caller_in_scope:
                    chat.answer(call, "No caller is in scope. Heal it here, or give up.")
                elif turn.has_rejected(heal.code):
                    chat.answer(
                        call, "That heal was already tried. Write a different one, or give up."
                    )
                else:
                    yield heal
                    useless, rejected = 0, rejected + 1
                    if rejected >= _MOST_REJECTED_HEALS:
                        raise GaveUp(f"none of the model's {rejected} heals was of use")
                    chat.answer(
                        call, f"Not applied, and its writes are undone: {turn.rejections[-1][1]}"
                    )
        raise GaveUp(f"the model gave {useless} useless replies in a row")


def _heal(action: actions.SubmitHeal | actions.PassToCaller, turn: Turn) -> Heal:
    if isinstance(action, actions.PassToCaller):
        return Heal(PASS_ON, action.reason, "derived", _NAME)
    return Heal(action.code, action.reason, marked(action.code, turn.crash, action.mark), _NAME)
