class Rule:
    def __init__(self, source):
        self.source, self.limit = source, 0
    def check(self):
        return eval(self.source, {}) < self.limit
