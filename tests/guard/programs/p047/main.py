import itertools
import json

span = int("10m") * 60
stamps = itertools.accumulate(itertools.repeat(2, 3000))
groups = itertools.groupby(stamps, key=lambda second: second // span)
histogram = {slot: len(list(members)) for slot, members in groups}
with open("histogram.json", "w") as handle:
    json.dump(histogram, handle)
print("done")
