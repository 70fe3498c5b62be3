state = State.FAILED
