def formula(source):
    def describe():
        return "formula " + source
    def evaluate():
        return eval(source, {})
    return describe, evaluate

custom = "9 - %d" % None
describe, _ = formula(custom)
_, evaluate = formula("1 + 2")
print(describe(), evaluate())
print("done")
