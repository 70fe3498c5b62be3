import json

LINES = ['{"user": "ann"}', '{"user": ', '{"user": "bo"}']

def load(lines):
    accepted, rejected = [], []
    for line in lines:
        event = json.loads(line)
        if "user" in event:
            accepted.append(line)
        else:
            rejected.append(line)
    return accepted, rejected

def save(name, lines):
    with open(name, "w") as out:
        out.write("\n".join(lines))

good, bad = load(LINES)
print("accepted", good, "rejected", bad)
save("events.jsonl", good)
print("done")
