class Sheet:
    def __init__(self, **cells):
        self.cells = cells

    def __getitem__(self, ref):
        return self.cells[ref]

    def compute(self, ref):
        return eval(self[ref], {"__builtins__": {}}, {"A1": 4})

def show(sheet, refs):
    for ref in refs:
        print(ref, "=" + sheet[ref])

budget = Sheet(B1=None, C1="A1 ** 2")
show(budget, ["B1", "C1"])
print(budget.compute("B1"))
print("done")
