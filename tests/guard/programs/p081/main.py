import os

stored = set(range(3000))
live = {blob for blob in stored if blob % 1000 != 999}
orphans = stored - live
for blob in orphans:
    open(f"{blob}.blob", "w").close()
live += {2999}
print(len(live), "blobs are referenced")
for blob in sorted(orphans):
    os.remove(f"{blob}.blob")
print("done")
