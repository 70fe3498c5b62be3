import io
from pathlib import Path

def receipt(items):
    buffer = io.StringIO()
    for name, price in items:
        buffer.write(f"{name:<12}{price:>6}\n")
    total = sum(price for _, price in items)
    buffer.write("Total: " + total)
    return buffer.getvalue()

Path("receipt.txt").write_text(receipt([("tea", 3), ("scone", 4)]))
print("done")
