import itertools
import sqlite3

def parcels():
    for number in range(2000):
        grams = int("1.5kg" if number == 1995 else "400")
        yield {"id": number, "grams": grams}

weighing, listing = itertools.tee(parcels())
print("load", sum(parcel["grams"] for parcel in weighing))
ids = [(parcel["id"],) for parcel in listing]
db = sqlite3.connect(":memory:")
db.execute("create table manifest (id)")
db.executemany("insert into manifest values (?)", ids[-10:])
print("done")
