import json
import socket
from dataclasses import asdict, dataclass, field

@dataclass(slots=True)
class Booking:
    nights: int
    rate: int = 90
    total: int = field(init=False)

    def __post_init__(self):
        self.total = self.nights * self.rate

nights = int("weekend")
payload = asdict(Booking(nights))
del payload["nights"]
desk, bank = socket.socketpair()
with desk, bank:
    desk.sendall(json.dumps(payload).encode())
print("done")
