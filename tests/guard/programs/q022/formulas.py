def make_column(spec):
    formula = spec["formula"]
    unit = spec["unit"]

    def compute(row):
        return eval(formula, {}, row)

    def show(value):
        return f"{value} {unit}"

    return compute, show
