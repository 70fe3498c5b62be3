import json
from pathlib import Path

def process(order, carriers):
    original = json.dumps(order, sort_keys=True)
    order["eta"] = carriers[order["carrier"]]
    print("order {id} arrives {eta}".format_map(order))
    Path(f"received-{order['id']}.json").write_text(original)

process({"id": 41, "carrier": "bike"}, {"post": "3 days"})
print("done")
