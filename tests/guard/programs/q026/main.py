import io
from table import emit_row

def report(previous, current):
    screen = io.StringIO()
    with open("sales.tsv", "w") as out:
        growth = current / previous - 1
        emit_row(screen, "growth", growth)
        emit_row(out, "sales", current)
    print(screen.getvalue())

report(0, 420)
print("done")
