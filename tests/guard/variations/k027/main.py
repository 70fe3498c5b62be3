import json
from pathlib import Path

def wire(value):
    return json.loads(json.dumps(value))

order = {"id": "A7", "tip": "2 eur"}
order["tip"] = int(order["tip"])
received = wire(order)
Path("last-order.txt").write_text(received["id"])
print(received["tip"])
print("done")
