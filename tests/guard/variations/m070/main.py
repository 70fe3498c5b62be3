from pathlib import Path

from leases import Lease
for seed in ("a.tmp", "b.tmp", "c.tmp"):
    Path(seed).write_text("data")
with Lease("c.tmp") as lease:
    lease.holder = lease.owners.pop()
    lease.transfer()
print("done")
