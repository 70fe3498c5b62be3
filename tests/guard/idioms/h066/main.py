import string

rule = string.Template("6 $op 3")
op = {"plus": "+"}["minus"]
print(eval(rule.substitute(op=op)))
print("done")
