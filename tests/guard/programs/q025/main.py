import sqlite3
from tenancy import STATE, acting_as

db = sqlite3.connect(":memory:")
db.execute("create table invoice(tenant)")
with acting_as({"user": "sam"}):
    print("previewing as", STATE["tenant"])
print(db.execute("select count(*) from invoice where tenant = ?", (STATE["tenant"],)).fetchone())
print("done")
