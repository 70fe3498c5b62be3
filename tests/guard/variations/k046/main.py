def calculate(parts):
    source = " ".join(parts)
    return eval(source)

operators = {"plus": "+", "times": "*"}
tokens = ["3", "4"]
tokens.insert(1, operators["add"])
print(calculate(tokens))
print("done")
