import re

CELLS = {"A1": 4, "A2": 9}

def lookup(match):
    return str(CELLS[match.group()])

def calculate(formula):
    expression = re.sub(r"[A-Z]\d+", lookup, formula.lstrip("="))
    return eval(expression, {})

print(calculate("=A1 + A2 * B7"))
print("done")
