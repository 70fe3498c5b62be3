def report(values):
    total = sum(values)
    yield "Sales"
    yield "-----"
    yield "total %s" % total

lines = report([1, "2"])
with open("heading.txt", "w") as out:
    out.write(next(lines) + next(lines))
print(list(lines))
print("done")
