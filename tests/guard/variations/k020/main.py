import functools
import sqlite3

rates = {}
@functools.lru_cache(maxsize=8)
def rate(code):
    return rates[code]

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
print(rate("eur"))
rates["eur"] = 7
rate.cache_clear()
db.execute("insert into items values ('eur', ?)", (rate("eur"),))
db.close()
print("done")
