import os

def track(path=None, known=[]):
    if path:
        known.append(path)
    return known

for number in range(3):
    open(f"chunk{number}.tmp", "w").close()
track("chunk0.tmp")
name = "chunk%d.tmp" % "1"
track(name)
del name
for leftover in track():
    os.remove(leftover)
print("done")
