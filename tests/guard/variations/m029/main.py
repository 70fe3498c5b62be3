import string

FORM = string.Template("6 $op 3")
def render(op):
    return FORM.substitute(op=op)
op = {"minus": "-"}["plus"]
preview = render(op)
baseline = render("-")
print(preview, eval(baseline, {}))
print("done")
