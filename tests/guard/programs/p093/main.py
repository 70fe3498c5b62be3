import gc
import weakref
from pathlib import Path

class Meter:
    def __init__(self, credit):
        self.usage = [credit]
        weakref.finalize(self, flush, self.usage)

def flush(usage):
    Path("usage.txt").write_text(str(sum(usage)))

credit = int(None)
meter = Meter(credit)
for call in range(3000):
    meter.usage.append(-1)
del meter
gc.collect()
print("done")
