from pathlib import Path

def run(steps):
    results = []
    for name, raw in steps:
        Path("current.txt").write_text(name)
        value = int(raw)
        results.append(value)
    return results

print(run([("load", "1"), ("check", "2"), ("sum", "?")]))
print("done")
