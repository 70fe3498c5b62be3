from pathlib import Path

def consume(events):
    last = -1
    for event in events:
        Path("checkpoint").write_text(str(last))
        last = event["seq"]
    return last

print(consume([{"seq": 1}, {"id": 2}, {"seq": 3}]))
print("done")
