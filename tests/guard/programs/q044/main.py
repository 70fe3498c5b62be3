from pathlib import Path
from retention import expired

catalog = [{"file": f"upload{i}.bin", "age": i % 30} for i in range(4000)]
catalog.append({"file": "orphan.bin"})
Path("orphan.bin").touch()
for name in expired(catalog, days=90):
    Path(name).unlink()
print("done")
