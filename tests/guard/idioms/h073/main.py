import tempfile

def ratio(hits, total):
    return hits / total

def heading(name):
    return name.title()

title, rate = (
    heading("weekly"),
    ratio(0, 0),
)
print(rate)
with tempfile.TemporaryFile("w", dir=".") as out:
    out.write(title)
print("done")
