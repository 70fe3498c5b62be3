import functools
import sqlite3

RATES = {"USD": "0.92", "GBP": "1,17"}

@functools.lru_cache(maxsize=None)
def rate(currency):
    return float(RATES[currency])

db = sqlite3.connect(":memory:")
db.executescript("create table invoice (id, euros); insert into invoice values (1, 0);")
for currency in RATES:
    print(currency, rate(currency))
with db:
    euros = round(250 * rate("GBP"), 2)
    db.execute("update invoice set euros = :euros where id = 1", {"euros": euros})
print("done")
