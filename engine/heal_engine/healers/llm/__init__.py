"""The healer that asks a language model, through any OpenAI-compatible endpoint."""

from collections.abc import Iterator

from heal_engine.context import Sources
from heal_engine.heal import Heal
from heal_engine.healers import GaveUp, Turn
from heal_engine.healers.budget import Budgets
from heal_engine.healers.llm import actions, prompt, tools
from heal_engine.healers.llm.chat import Chat, Endpoint
from heal_engine.healers.llm.hints import hints
from heal_engine.healers.llm.history import History
from heal_engine.healers.llm.progress import Progress
from heal_engine.options import ModelLimits, ModelOptions

_NAME = "llm"


class LlmHealer:
    def __init__(self, model: ModelOptions, limits: ModelLimits) -> None:
        self._endpoint, self._budgets = Endpoint(model), Budgets(limits, model.price)
        self._history = History()

    def suggest(self, turn: Turn) -> Iterator[Heal]:
        crash, budget = turn.crash, self._budgets.of(turn.crash)
        budget.check()
        earlier, found = self._history.before(turn), hints(turn) if turn.shows_values else ""
        turn.tell(f"asking {self._endpoint.model.name}")
        sources = Sources(crash, turn.paused.redact)
        opening = prompt.opening(turn, sources, budget.limits.context_tokens, earlier, found)
        chat, progress = Chat(self._endpoint, budget, turn, opening), Progress()
        while True:
            progress.next_reply()
            for call in chat.ask():
                action = call.action
                if isinstance(action, actions.GiveUp):
                    raise GaveUp(f"the model gave up: {action.reason}", deliberate=True)
                if isinstance(action, actions.Unusable):
                    chat.answer(call, action.problem)
                    continue
                if not isinstance(action, actions.SubmitHeal | actions.PassToCaller):
                    answer = tools.run(action, turn, sources)
                    # Another heal that ends as the last did is no news. Another question is.
                    is_trial = isinstance(action, actions.Rehearse)
                    progress.learned(answer if is_trial else repr(action))
                    chat.answer(call, answer)
                    continue
                heal = actions.heal_of(action, crash, _NAME)
                if objection := actions.objection(heal, turn):
                    chat.answer(call, objection)
                    continue
                yield heal
                progress.rejected(turn.rejections[-1][1])
                chat.answer(call, actions.not_applied(turn))
