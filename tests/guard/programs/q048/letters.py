from dataclasses import dataclass

GREETINGS = {"en": "Dear", "es": "Hola"}

@dataclass
class Letter:
    name: str
    language: str

    def __post_init__(self):
        self.greeting = GREETINGS[self.language]

    def render(self):
        return f"{self.greeting} {self.name},"
