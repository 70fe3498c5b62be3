class Query:
    def __init__(self):
        self.parts = ["select * from items"]
    def add(self, clause):
        self.parts.append(clause)
        return self
    def __str__(self):
        return " ".join(self.parts)
