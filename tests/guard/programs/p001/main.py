from pathlib import Path

spool = Path("spool.dat")
spool.write_text("queued mail")
quota = int("190k")
used = 0
state = "ok"
for message in range(4000):
    used += message % 100
    if used > quota:
        state = "full"
        break
if state == "full":
    spool.unlink()
print("done")
