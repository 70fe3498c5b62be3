from journal import Abort, transaction

journal = transaction("journal.txt")
next(journal)
for step in range(2000):
    journal.send(step)
reason = {28: "disk full"}["28"]
print(journal.throw(Abort(reason)))
print("done")
