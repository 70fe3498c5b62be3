import itertools

def readings():
    for text in ("1", "x", "3"):
        value = int(text)
        yield value

shown, stored = itertools.tee(readings())
print(list(shown))
totals = itertools.accumulate(stored)
with open("totals.txt", "w") as out:
    out.writelines(map("{}\n".format, totals))
print("done")
