import string

rule = string.Template("6 $op 3")
symbol = {}["times"]
print(rule.substitute(op=symbol))
print(eval(rule.substitute(op="*"), {}))
print("done")
