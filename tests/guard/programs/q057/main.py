import socket
from collections import defaultdict

def by_kind(ledger):
    groups = defaultdict(list)
    for kind, raw in ledger:
        amount = int(raw)
        groups[kind].append(amount)
    return groups

ledger = [("sale" if i % 10 else "refund", str(i % 70)) for i in range(5000)]
ledger[4990] = ("refund", "pending")
groups = by_kind(ledger)
print("refunds", sum(groups["refund"]))
stats, peer = socket.socketpair()
with stats, peer:
    stats.sendall(b"sales %d\n" % sum(groups["sale"]))
print("done")
