import io
import zipfile
from pathlib import Path

memory = io.BytesIO()
text = b"\xff".decode()
with zipfile.ZipFile(memory, "w") as archive:
    archive.writestr("note", text)
print(len(memory.getvalue()))
Path("status").write_text("previewed")
print("done")
