"""Ask the user about a heal, by `window/showMessageRequest`."""

from collections.abc import Callable, Iterable
from concurrent.futures import wait

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from heal_engine import wording
from heal_engine.deciding import Answer, Decision, Proposal
from heal_engine.heal import MARK_WORDS
from heal_engine.messages import Crash, Operation
from heal_engine.paused import Paused

_APPLY = {"Apply": Decision("apply"), "Apply to matching crashes": Decision("apply", reuse=True)}
_OTHERS = {
    "Next suggestion": Decision("next"),
    "Don't apply": Decision("wait"),
    "Let it raise": Decision("decline"),
}
_ALLOW = Decision("apply", reuse=True, allows=True)
# The recommended answer comes first.
_CHOICES = {
    "apply": {**_APPLY, **_OTHERS},
    "allow writes": {"Apply and allow these writes": _ALLOW, **_APPLY, **_OTHERS},
    "do not apply": {"Don't apply": Decision("wait"), **_OTHERS, **_APPLY},
}
_ANSWERS: dict[str, Answer] = {
    "Stop the program": "stop",
    "Allow once": "once",
    "Allow this site for the run": "site",
}
_SHOWN_FINDINGS = 3


class EditorDecider:
    def __init__(
        self, server: LanguageServer, show: Callable[[Paused, Iterable[Operation]], None]
    ) -> None:
        """`show` publishes the findings of the heal that is being decided."""
        self._server, self._show = server, show

    def objects(self, crash: Crash) -> str | None:
        return None

    def tell(self, crash: Crash, news: str, is_warning: bool = False) -> None:
        text = f"{crash.site}: {news}"
        self._server.window_log_message(
            types.LogMessageParams(type=types.MessageType.Info, message=text)
        )
        if is_warning:
            self.warn(text)

    def warn(self, text: str) -> None:
        self._server.window_show_message(
            types.ShowMessageParams(type=types.MessageType.Warning, message=_plain(text))
        )

    def decide(self, crash: Crash, proposal: Proposal | str, paused: Paused) -> Decision:
        if isinstance(proposal, str):
            if not paused.is_gone():
                self.warn(f"No heal for {crash.site}: {proposal}. The program is still paused.")
            return Decision("wait")
        heal, assessment = proposal.heal, proposal.assessment
        choices = _CHOICES[assessment.recommendation]
        guard = [f"it {wording.finding(each)}" for each in assessment.findings[:_SHOWN_FINDINGS]]
        lines = [
            f"Heal {crash.error} at {crash.site}?",
            heal.code,
            f"{heal.reason}" + ("" if heal.passes_on else f" This heal: {MARK_WORDS[heal.mark]}."),
            f"Then it {wording.resumes(heal, crash)}.",
            *(f"Caution: {caution}." for caution in wording.cautions(heal, crash)),
            *(f"Guard: {line}." for line in guard or [wording.verdict(assessment)]),
        ]
        return choices.get(self._ask(lines, choices, paused), Decision("wait"))

    def shows(self, paused: Paused, findings: Iterable[Operation]) -> None:
        self._show(paused, findings)

    def permits(self, operation: Operation, paused: Paused) -> Answer:
        head = f"{operation.call} at {operation.site} ({operation.kind}) depends on a heal."
        return _ANSWERS.get(self._ask([head, *wording.trail(operation)], _ANSWERS, paused), "wait")

    def _ask(self, lines: list[str], choices: Iterable[str], paused: Paused) -> str:
        answer = self._server.window_show_message_request(
            types.ShowMessageRequestParams(
                type=types.MessageType.Info,
                message=_plain("\n\n".join(lines)),
                actions=[types.MessageActionItem(title=title) for title in choices],
            )
        )
        while not wait([answer], timeout=0.1).done:
            if paused.is_abandoned():
                return ""
        chosen = None if answer.cancelled() or answer.exception() else answer.result()
        return chosen.title if chosen else ""


def _plain(text: str) -> str:
    """VS Code turns `[label](command:...)` in a message into a link that runs the command."""
    return text.replace("](", "] (")
