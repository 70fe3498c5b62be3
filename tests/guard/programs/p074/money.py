from dataclasses import dataclass

@dataclass(frozen=True)
class Money:
    cents: int

    def __add__(self, other):
        return Money(self.cents + other.cents)

    def __conform__(self, protocol):
        return self.cents
