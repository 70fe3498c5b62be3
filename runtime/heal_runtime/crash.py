"""A paused crash, and the one function that handles the messages sent to it.

describe                                    -> the description
outline                                     -> the same, with types in the place of values
inspect {code, frame, outline}              -> {status, value | reason, violations}
function                                    -> {text, line}, the source round the statement
holders {name}                              -> {expressions} that reach a member of this name
redact {text}                               -> {text}
snapshot {code}                             -> the live state, for the static guard
check {code}                                -> {status, reason, violations, secrets in the code}
apply {code, reuse, narrow, keep_loops, tries, allow, drops, repeats}
                            -> {status, reason, violations, lasting, operations, jump, mark}
rehearse {after, seconds, code, onward_seconds, watch, is_judged, keep_loops}
                            -> what came of the heal in a fenced copy of the process
rehearse {after, seconds, messages}         -> {replies}, given by such a copy, which also takes
                                               trial {code, in_full} and repeats {code}
decline                                     -> {status}

Any but `apply` may be answered with {fault}, if the runtime failed at it.
"""

from __future__ import annotations

import ast
import os
from dataclasses import asdict
from typing import Any

from heal_runtime import describe, link
from heal_runtime.config import RunConfig
from heal_runtime.episodes import Episode, new_id
from heal_runtime.healing import attempt
from heal_runtime.healing.attempt import Outcome
from heal_runtime.healing.inspection import Inspector
from heal_runtime.judging.judge import Judge, Terms
from heal_runtime.link import Message
from heal_runtime.mechanisms import Spot
from heal_runtime.own_imports import own_modules
from heal_runtime.reuse import Rule
from heal_runtime.secrets.environment import expect_nothing
from heal_runtime.secrets.redaction import Redactor
from heal_runtime.state import surroundings
from heal_runtime.state.error_text import error_message
from heal_runtime.state.operands import Signatures
from heal_runtime.state.outlines import Outliner
from heal_runtime.state.values import Renderer
from heal_runtime.watch.guard import Guard

_INSPECTION_CHARACTERS = 2000
_INSPECTION_ITEMS = 40


class Crash:
    def __init__(
        self,
        spot: Spot,
        error: Exception,
        episode: Episode,
        signatures: Signatures,
        in_doubt: bool,
        config: RunConfig,
        guard: Guard,
    ) -> None:
        self._guard = guard
        self.spot, self.error, self.episode = spot, error, episode
        self.signatures, self.in_doubt = signatures, in_doubt
        self._scope, self._record = config.scope, config.record
        self.key = new_id()  # of this pause; the episode's id is shared by all its turns
        self.failed_heals: list[Message] = []
        # Set by the message that ends the pause. With neither, the crash was declined.
        self.outcome: Outcome | None = None
        self.applied: Rule | None = None
        self.judge: Judge | None = None  # of the heal that was applied
        self.reusable = False
        self.over = False
        self._redactor: Redactor | None = None

    @property
    def line(self) -> int:
        entry = self.error.__traceback__
        is_here = entry is not None and entry.tb_frame is self.spot.frame
        return (entry.tb_lineno if entry and is_here else None) or self.spot.site.node.lineno

    @property
    def mark(self) -> str | None:
        """What the applied heal really was at this crash, whatever it called itself."""
        return self.judge.mark if self.judge else None

    def summary(self) -> Message:
        return {
            "id": self.episode.id,
            "may_be_handled": self.in_doubt,
            **describe.summarize(self.spot, self.error),
        }

    def introduction(self) -> Message:
        return {
            "key": self.key,
            "path": os.path.abspath(self.spot.source.path),
            "crash": self.summary(),
        }

    def handle(self, message: Message) -> Message:
        """A question that cannot be answered must not cost the pause."""
        try:
            return self._answer(message)
        except Exception as error:
            if message.get("type") == "apply" or link.director is not None:
                raise
            return {"fault": f"{type(error).__name__}: {Redactor(os.environ).data(str(error))}"}
        finally:
            if link.director is None:  # a rehearsal's copy goes on with what the heal has read
                expect_nothing()

    def _answer(self, message: Message) -> Message:
        kind = message.get("type")
        if kind in ("inspect", "rehearse", "apply") and "code" in message:
            self.redactor.environment.expect(message["code"])
        if kind in ("describe", "outline"):
            return self._describe((Outliner if kind == "outline" else Renderer)(self.redactor))
        if kind == "inspect":
            shows = Outliner if message.get("outline") else Renderer
            renderer = shows(self.redactor, _INSPECTION_CHARACTERS, _INSPECTION_ITEMS)
            return self._inspect(message["code"], message.get("frame", 0), renderer)
        if kind == "function":
            return surroundings.function_source(self.spot, self.redactor)
        if kind == "holders":
            return {"expressions": surroundings.holders(self.spot, message["name"], self.redactor)}
        if kind == "redact":
            return {"text": self.redactor.text(message["text"])}
        if kind == "snapshot":
            with own_modules():
                from heal_runtime.state.snapshot import snapshot
            return snapshot(self.spot, message["code"], self._scope, self.redactor)
        if kind == "rehearse":
            return link.director.take(self) if link.director else self._rehearse(message)
        if kind == "check":
            reply = self._reply(self._check(message["code"]) or Outcome("ok"))
            return {**reply, "secrets": self.redactor.found_in(message["code"])}
        if kind == "apply":
            rule = Rule(
                message["code"],
                message.get("keep_loops", False),
                message.get("tries", 1),
                message.get("label"),
                message.get("narrow", False),
                Terms(message.get("drops"), message.get("repeats", "any")),
            )
            self.reusable = message.get("reuse", False)
            self._guard.allowed.update(map(tuple, message.get("allow", ())))
            return self._reply(self._check(rule.code) or self.run(rule))
        if kind == "decline":
            self.over = True
            return {"status": "declined"}
        return {"status": "refused", "reason": f"there is no message of type {kind!r}"}

    def run(self, rule: Rule) -> Outcome:
        is_watched = link.director is None or link.director.is_watching
        if is_watched:
            self._guard.keep_old_versions()
        watch = self._guard.started() if is_watched else None
        spot, error = self.spot, self.error
        judge = Judge(spot, error, rule.code, rule.label or {}, rule.terms, self._record)
        try:
            outcome = attempt.run_heal(rule.code, spot, error, rule.keep_loops, watch, judge)
        finally:
            judge.close()
        if outcome.status in ("healed", "passed"):
            self.outcome, self.applied, self.over = outcome, rule, True
            self.judge = judge
            rule.terms = judge.terms_of_reuse()
            if judge.drop is not None:
                self._guard.note_drop()
        return outcome

    def note_failure(self, rule: Rule, outcome: Outcome) -> None:
        self.failed_heals.append({"code": rule.code, **self._reply(outcome)})

    @property
    def redactor(self) -> Redactor:
        if self._redactor is None:
            self._redactor = describe.redactor_for(describe.stack_of(self.spot, self.error))
        return self._redactor

    def _describe(self, renderer: Renderer) -> Message:
        stack = describe.stack_of(self.spot, self.error)
        return {
            **self.summary(),
            **describe.describe(self.spot, self.error, stack, renderer),
            "signature": self.signatures.wide,
            "narrow_signature": self.signatures.narrow,
            "left_a_loop": self.episode.left_a_loop,
            "passed_by_heal": bool(self.episode.passed_at),
            "turn": len(self.episode.frames),
            "failed_heals": self.failed_heals,
            "roots": describe.source_roots(self._scope),
        }

    def _rehearse(self, request: Message) -> Message:
        with own_modules():
            from heal_runtime.rehearsal.availability import obstacle

            if obstacle():
                return {"ended": "unavailable", "reason": obstacle()}
            from heal_runtime.rehearsal.stage import perform

            # A first import writes to the cache, which would end a copy.
            from heal_runtime.watch import old_audit, old_versions  # noqa: F401
        if request.get("watch"):
            self._guard.started()  # once, and not in every copy
        return perform(self, request)

    def _check(self, code: str) -> Outcome | None:
        return attempt.check_heal(code, self.spot, self.error, self._scope)

    def _inspect(self, code: str, number: Any, renderer: Renderer) -> Message:
        frame = next(
            (e.frame for e in describe.stack_of(self.spot, self.error) if e.number == number), None
        )
        if frame is None:
            return {"status": "refused", "reason": f"there is no frame {number}"}
        class_name = (
            self.spot.site.block.class_name if number == 0 else describe.class_name_of(frame)
        )
        kind = link.director.inspector if link.director else Inspector
        outcome = attempt.run_inspection(code, kind(frame, self.redactor), class_name, self._scope)
        reply = self._reply(outcome)
        if outcome.status == "ok":
            reply["value"] = describe.describe_value(outcome.value, renderer, _name_in(code))
        return reply

    def _reply(self, outcome: Outcome) -> Message:
        reason = outcome.reason
        if outcome.error is not None:
            message = error_message(outcome.error, self.redactor)
            reason += f" {type(outcome.error).__name__}: {message}"
        return {
            "status": outcome.status,
            "reason": reason,
            "violations": [asdict(violation) for violation in outcome.violations],
            "lasting": outcome.lasting,
            "operations": outcome.operations,
            "is_withheld": outcome.is_withheld,
            "mark": self.mark,
            "jump": outcome.resume.jump if outcome.resume else None,
        }


def _name_in(expression: str) -> str:
    """The name that an inspection's result was read under, which may tell that it is secret."""
    try:
        return describe.last_name(getattr(ast.parse(expression.strip(), mode="eval"), "body"))
    except SyntaxError:
        return ""
