import sqlite3

class OverQuota(Exception):
    pass

def check(used, plan):
    quota = {"free": 5, "pro": 500}[plan]
    if used > quota:
        raise OverQuota(f"{used} > {quota}")

db = sqlite3.connect(":memory:")
db.execute("create table audit(account)")
for account, used, plan in [("acme", 2, "free"), ("bolt", 40, "trial")]:
    try:
        check(used, plan)
    except OverQuota as warning:
        print(account, warning)
    finally:
        db.execute("insert into audit values (?)", (account,))
print("done")
