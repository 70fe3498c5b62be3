import os
from trash import Trash

for name in ("notes.txt", "draft.txt", "core.dump"):
    open(name, "w").close()
trash = Trash()
trash.select({"label": "notes"})
print("cancelled:", trash.pending)
trash.pending.clear()
trash.select({"path": "core.dump"})
for path in trash.pending:
    os.remove(path)
print("done")
