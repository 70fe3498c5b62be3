import re

names = {"net": 80}
names["vat"] = float("20%")
rule = re.sub(r"\{(\w+)\}", lambda found: repr(names[found[1]]), "{net} * (1 + {vat})")
print(eval(rule, {}))
print("done")
