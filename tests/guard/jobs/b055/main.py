import shutil
from datetime import datetime, timezone
from pathlib import Path

class Workspace:
    def __init__(self, root, expires):
        self.root, self.expires = Path(root), expires
        self.root.mkdir()

    def close(self, now):
        try:
            if self.expires < now:
                print("expired")
                shutil.rmtree(self.root)
            else:
                print("still valid")
        finally:
            print("closed", self.root)

Workspace("job-17", datetime(2024, 1, 1)).close(datetime(2024, 6, 1, tzinfo=timezone.utc))
print("done")
