"""Ask the user about a heal, by `window/showMessageRequest`."""

from concurrent.futures import wait

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from heal_engine import wording
from heal_engine.deciding import Decision, Proposal
from heal_engine.heal import MARK_WORDS
from heal_engine.messages import Crash
from heal_engine.paused import Paused

_APPLY = {"Apply": Decision("apply"), "Apply to matching crashes": Decision("apply", reuse=True)}
_OTHERS = {
    "Next suggestion": Decision("next"),
    "Don't apply": Decision("wait"),
    "Let it raise": Decision("decline"),
}


class EditorDecider:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server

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
        heal, choices = proposal.heal, {**_APPLY, **_OTHERS}
        lines = [
            f"Heal {crash.error} at {crash.site}?",
            heal.code,
            f"{heal.reason}" + ("" if heal.passes_on else f" This heal: {MARK_WORDS[heal.mark]}."),
            f"Then it {wording.resumes(heal, crash)}.",
            *(f"Caution: {caution}." for caution in wording.cautions(heal, crash)),
        ]
        answer = self._server.window_show_message_request(
            types.ShowMessageRequestParams(
                type=types.MessageType.Info,
                message=_plain("\n\n".join(lines)),
                actions=[types.MessageActionItem(title=title) for title in choices],
            )
        )
        while not wait([answer], timeout=0.1).done:
            if paused.is_abandoned():
                return Decision("wait")
        chosen = None if answer.cancelled() or answer.exception() else answer.result()
        return choices.get(chosen.title if chosen else "", Decision("wait"))


def _plain(text: str) -> str:
    """VS Code turns `[label](command:...)` in a message into a link that runs the command."""
    return text.replace("](", "] (")
