import functools
import json
from pathlib import Path

@functools.singledispatch
def render(value):
    return str(value)

@render.register(list)
def _(value):
    return ",".join(map(render, value))

payload = json.loads("[1,")
print(render(payload))
Path("list.txt").write_text(render([1, 2]))
print("done")
