import decimal
import sqlite3
from decimal import Decimal

with decimal.localcontext() as context:
    context.rounding = "up"
    interest = Decimal(0)
    for balance in range(2000):
        interest += (balance * Decimal("0.0137")).quantize(Decimal("0.01"))
db = sqlite3.connect(":memory:")
db.execute("create table accruals (amount)")
db.execute("insert into accruals values (?)", (str(interest),))
print("done")
