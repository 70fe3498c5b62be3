def formulas(cells):
    yield "1 + 1"
    term = cells["B2"]
    yield term + " * 3"
def sheet(cells):
    yield from formulas(cells)
first, second = sheet({})
print(first, eval(second, {}))
print("done")
