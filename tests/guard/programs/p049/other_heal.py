state = State.IDLE
