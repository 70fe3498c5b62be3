import itertools
from pathlib import Path

def day(event):
    return event["day"]

events = [{"day": 1}, {}, {"day": 2}, {"day": 2}]
sizes = [len(list(run)) for _, run in itertools.groupby(events, day)]
Path("runs.txt").write_text(repr(sizes))
print("done")
