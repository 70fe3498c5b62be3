from enum import Enum, auto

class State(Enum):
    IDLE = auto()
    BUSY = auto()
    FAILED = auto()

TABLE = {(state, "poll"): state for state in State}
TABLE[State.IDLE, "start"] = State.BUSY
TABLE[State.BUSY, "finish"] = State.IDLE
