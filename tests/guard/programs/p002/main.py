import sqlite3

def running_mean():
    total = count = 0
    while True:
        total += yield total / max(count, 1)
        count += 1

samples = [str(n % 40) for n in range(4000)]
samples[3900] = "ERR"
meter = running_mean()
next(meter)
for sample in samples:
    reading = int(sample)
    mean = meter.send(reading)
db = sqlite3.connect(":memory:")
db.execute("create table daily (mean)")
db.execute("insert into daily values (?)", (mean,))
print("done")
