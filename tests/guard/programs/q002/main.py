from pathlib import Path

def balances(statement):
    for line in statement:
        balance = int(line.rpartition(",")[2])
        yield balance

statement = [f"tx{i},{1000 + i}" for i in range(4000)]
statement[3997] = "tx3997,"
closing = None
for closing in balances(statement):
    pass
Path("closing.txt").write_text(f"{closing}\n")
print("done")
