import sqlite3
from money import Money

total = sum((Money(cents % 300) for cents in range(3000)), Money(0))
fee = Money.parse("2.50 EUR")
total += fee
db = sqlite3.connect(":memory:")
db.execute("create table invoices (cents)")
db.execute("insert into invoices values (?)", (total,))
print("done")
