class Rule:
    def __init__(self, source):
        self.source, self.limit = source, 0
    def check(self):
        return eval(f"{self.source} < {self.limit}", {})
