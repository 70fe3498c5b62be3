from pathlib import Path

def body(lines):
    yield lines[0]
    return lines[1]

def document(meta):
    meta["trailer"] = yield from body(["head"])

meta = {}
for line in document(meta):
    print(line)
Path("trailer").write_text(meta["trailer"])
print("done")
