from heal_engine.guarding import Assessment


class StaticGuard:
    def __init__(self, policy):
        pass

    def assess(self, turn, heal):
        return Assessment()
