"""What a model may spend on one error."""

from dataclasses import dataclass

from heal_engine.healers import GaveUp
from heal_engine.options import ModelLimits


@dataclass
class Budget:
    limits: ModelLimits
    calls: int = 0
    tokens: int = 0
    seconds: float = 0.0  # spent waiting for the model; a person's thinking time does not count

    @property
    def seconds_left(self) -> float:
        return self.limits.seconds - self.seconds

    def admit(self, tokens: int) -> None:
        """Count a call that may take this many tokens, or refuse it."""
        if self.calls >= self.limits.calls:
            raise GaveUp(f"the model reached its limit of {self.limits.calls} calls")
        if self.tokens + tokens > self.limits.tokens:
            raise GaveUp(f"the model reached its limit of {self.limits.tokens:,} tokens")
        if self.seconds_left <= 0:
            raise self.out_of_time()
        self.calls += 1

    def out_of_time(self) -> GaveUp:
        return GaveUp(f"the model reached its limit of {self.limits.seconds:g} seconds")
