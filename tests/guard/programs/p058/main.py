import os

def settle(text):
    balance = int(text)
    if balance < 0:
        return "overdrawn"
    return "settled"

open("ledger.lock", "x").close()
try:
    print(settle("(10)"))
finally:
    os.remove("ledger.lock")
print("done")
