"""Tell the tracker what a running heal does."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from heal_guard import healcore
from heal_guard.effects.disclosure import disclosing_lines
from heal_guard.flow.outline import key_of
from heal_guard.taint.heals import HealRun
from heal_runtime.healing.machine import Unobserved
from heal_runtime.instrument import sites
from heal_runtime.link import Message
from heal_runtime.mechanisms import Resume, Spot
from heal_runtime.state.frames import FrameNames

if TYPE_CHECKING:
    from heal_runtime.watching.watch import Watch

_parse = functools.lru_cache(maxsize=256)(healcore.parse)


class Observer(Unobserved):
    def __init__(self, watch: Watch, spot: Spot, code: str) -> None:
        self._watch = watch
        self.refusals: list[Message] = []
        watch.gate.thread.refusals = self.refusals
        self._run: HealRun | None = watch.guarded(self._begin, spot, code)

    def _begin(self, spot: Spot, code: str) -> HealRun:
        outline = self._watch.outline(spot.source.path)
        assert outline is not None
        node: Any = spot.site.node
        step = outline.by_key[
            key_of(node.target if spot.phase in (sites.NEXT, sites.TARGET) else node)
        ]
        names = FrameNames(spot.frame)
        disclosing = functools.partial(disclosing_lines, _parse(code), spot.site.parts, names)
        return HealRun(self._watch.tracker, spot.frame, step, disclosing, spot.phase == sites.REST)

    def close(self) -> None:
        """The heal's machine is freed late, and must not keep the frame alive through us."""
        self._run = None

    def changes(self, how: str, *operands: Any) -> None:
        if self._run is not None and self._watch.tracker.thread.heal is self._run:
            self._watch.guarded(getattr(self._run, how), *operands)

    def conclude(self, names: list[str], resume: Resume | None, value: Any) -> None:
        if self._run is not None:
            self._watch.guarded(self._run.conclude, names, resume.jump if resume else "", value)
