def pay(worker, formulas, company):
    default = company["base_formula"]
    formula = formulas.get(worker["role"], default)
    return eval(formula, {}, {"hours": worker["hours"]})

print(pay({"role": "intern", "hours": 12}, {"engineer": "hours * 60"}, {}))
print("done")
