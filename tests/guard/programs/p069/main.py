from pathlib import Path

def share(load, workers):
    return load // workers

load = sum(job % 5 for job in range(6000))
cluster = {"nodes": None}
online = len(cluster["nodes"])
try:
    print("each takes", share(load, online))
except ZeroDivisionError:
    Path("ALERT").write_text("no workers")
print("done")
