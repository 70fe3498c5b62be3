import functools
import json
from pathlib import Path

@functools.singledispatch
def handle(value):
    print("ignored")

@handle.register(list)
def _(value):
    Path("batch.flag").write_text("batch")

payload = json.loads("[1,")
handle(payload)
print("done")
