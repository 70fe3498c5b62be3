def body(lines):
    yield from lines
    return lines[5]

def document():
    trailer = yield from body(["a", "b"])
    print(trailer)
    yield "z"

with open("doc", "w") as out:
    for line in document():
        out.write(line)
print("done")
