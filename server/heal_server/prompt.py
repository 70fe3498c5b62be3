"""Ask the user about a heal, at the terminal."""

from collections.abc import Callable, Iterable
from typing import Protocol

from heal_engine import wording
from heal_engine.changes import foreseen_changes
from heal_engine.deciding import Answer, Decision, Proposal
from heal_engine.heal import MARK_WORDS
from heal_engine.messages import Crash, Operation
from heal_engine.paused import Paused

_SHOWN_VALUES, _SHOWN_FINDINGS = 8, 3
_ANSWERS: dict[str, Answer] = {"o": "once", "s": "site", "x": "stop"}
_CHOICES = {
    "a": "apply",
    "m": "apply to matching crashes",
    "w": "apply to matching crashes and allow what it reaches",
    "n": "next",
    "e": "edit",
    "r": "let it raise",
}
_SPELT_OUT = {
    "apply": "a",
    "y": "a",
    "yes": "a",
    "matching": "m",
    "next": "n",
    "edit": "e",
    "raise": "r",
}


class Terminals(Protocol):
    """One terminal, or all those of a run that waits."""

    def write(self, text: str, style: str | None = None) -> None: ...

    def tell(self, news: str, style: str | None = None) -> None: ...

    def discard_typeahead(self) -> None: ...

    def ask(self, prompt: str, abandoned: Callable[[], bool]) -> str | None: ...

    def edit(self, text: str, abandoned: Callable[[], bool]) -> str | None: ...


class TerminalDecider:
    def __init__(self, terminal: Terminals) -> None:
        self._terminal = terminal

    def objects(self, crash: Crash) -> str | None:
        write = self._terminal.write
        write("")
        thread = "" if crash.thread == "MainThread" else f", thread {crash.thread}"
        write(f"heal-lsp: paused at {crash.site}, in {crash.statement.function}{thread}", "bold")
        write(_indented(crash.statement.text, "    "))
        write(_quoted(crash.headline), "error")
        if crash.raised_at != crash.site:
            write(f"  raised at {crash.raised_at}", "dim")
        if crash.may_be_handled:
            write("  This error may be handled later, by whoever asks for the result.", "caution")
        for name, text in _values(crash):
            write(f"  {name} = {text}")
        return None

    def tell(self, crash: Crash, news: str, is_warning: bool = False) -> None:
        self._terminal.tell(news, "caution" if is_warning else "dim")

    def decide(self, crash: Crash, proposal: Proposal | str, paused: Paused) -> Decision:
        terminal = self._terminal
        if paused.cancelled.is_set():
            return Decision("wait")
        terminal.write("")
        if isinstance(proposal, str):
            terminal.write(f"No suggestion: {proposal}. The program is still paused.", "caution")
            keys, default, code = "er", None, "retry()"
        else:
            self._show(proposal, crash, paused)
            keys, default = _OFFERS[proposal.assessment.recommendation]
            code = proposal.heal.code
        menu = "  ".join(f"[{key}] {_CHOICES[key]}" for key in keys)
        terminal.discard_typeahead()
        while True:
            answer = terminal.ask(f"{menu}\n{f'[{default}] ' if default else ''}> ", paused.is_gone)
            if paused.cancelled.is_set():  # another face has answered
                return Decision("wait")
            if answer is None:
                terminal.write("")
                return Decision("decline", reason="the prompt was interrupted")
            word = answer.strip().lower()
            key = _SPELT_OUT.get(word, word) or default
            if key is None or key not in list(keys):
                terminal.write(f"Type one of {', '.join(keys)}, then Enter.", "caution")
            elif key != "e":
                return _DECISIONS[key]
            elif edited := terminal.edit(code, paused.is_gone):
                return Decision("edit", code=edited)

    def _show(self, proposal: Proposal, crash: Crash, paused: Paused) -> None:
        write, heal = self._terminal.write, proposal.heal
        write(
            f"Heal, from {heal.healer}" + ("" if heal.passes_on else f" ({MARK_WORDS[heal.mark]})"),
            "bold",
        )
        write(_indented(heal.code, "    "), "heal")
        write(f"  Reason: {_quoted(heal.reason)}")
        write(f"  Then it {wording.resumes(heal, crash)}.")
        for caution in wording.cautions(heal, crash):
            write(f"  Caution: {caution}.", "caution")
        if proposal.rehearsal and proposal.rehearsal.repeats:
            write(f"  Caution: {proposal.rehearsal.repeats}.", "caution")
        findings = proposal.assessment.findings
        for operation in findings[:_SHOWN_FINDINGS]:
            write(
                f"  Guard: it {wording.finding(operation)}",
                "caution" if operation.is_definite else "dim",
            )
            for line in wording.trail(operation):
                write(f"      {line}", "dim")
        if findings[_SHOWN_FINDINGS:]:
            write(f"  Guard: and {len(findings) - _SHOWN_FINDINGS} more", "dim")
        if (proposal.assessment.doubt or not findings) and not heal.passes_on:
            write(f"  Guard: {wording.verdict(proposal.assessment)}.", "dim")
        rehearsal = proposal.rehearsal
        if not (rehearsal and rehearsal.changes):
            for number, change in enumerate(foreseen_changes(paused, heal)):
                write(f"  {'' if number else 'Changes:':<8} {change}")
        if rehearsal and rehearsal.ended != "unavailable":
            is_good = rehearsal.is_past and rehearsal.next_error is None
            write(f"  Rehearsal: {wording.rehearsed(rehearsal)}.", None if is_good else "caution")
            for line in wording.rehearsal_details(rehearsal)[:_SHOWN_VALUES]:
                write(f"      {line}", "dim")
        if proposal.assessment.recommendation == "do not apply":
            write("  Recommended: don't apply.", "caution")

    def shows(self, paused: Paused, findings: Iterable[Operation]) -> None:
        """They are part of the prompt."""

    def permits(self, operation: Operation, paused: Paused) -> Answer:
        terminal = self._terminal
        terminal.write("")
        terminal.write(
            f"heal-lsp: paused at {operation.site}, before this operation ({operation.kind})",
            "bold",
        )
        terminal.write(f"    {operation.call}", "error")
        terminal.write(f"  {wording.path_heading(operation)}:")
        for line in wording.trail(operation):
            terminal.write(f"      {line}", "dim")
        terminal.discard_typeahead()
        menu = "[o] allow once  [s] allow this site for the run  [x] stop the program"
        while (answer := terminal.ask(f"{menu}\n> ", paused.is_gone)) is not None:
            if (key := answer.strip().lower()) in _ANSWERS:
                return "wait" if paused.cancelled.is_set() else _ANSWERS[key]
            terminal.write("Type one of o, s, x, then Enter.", "caution")
        return "wait" if paused.cancelled.is_set() else "stop"


# The keys, and what a bare Enter means. It never means to let a long job die.
_OFFERS = {
    "apply": ("amner", "a"),
    "do not apply": ("nerawm", None),
}
_DECISIONS = {
    "a": Decision("apply"),
    "m": Decision("apply", reuse=True),
    "w": Decision("apply", reuse=True, allows=True),
    "n": Decision("next"),
    "r": Decision("decline"),
}


def _values(crash: Crash) -> list[tuple[str, str]]:
    known = [
        each
        for each in crash.operands
        if each.value.state == "known" and not each.value.is_callable
    ]
    shown = {each.expression: each.value.text for each in known if each.value.type != "module"}
    own = next(frame for frame in crash.stack if frame.number == 0)
    others = own.values if own.function != "<module>" or not shown else {}
    return list({**shown, **others}.items())[:_SHOWN_VALUES]


def _quoted(text: str) -> str:
    """No later line of a message or a model's reason can pass for one of ours."""
    return text.replace("\n", "\n    | ")


def _indented(text: str, indent: str) -> str:
    return "\n".join(indent + line for line in text.split("\n"))
