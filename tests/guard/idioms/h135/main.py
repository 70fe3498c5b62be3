import weakref
from pathlib import Path

class Node:
    title = "untitled"

root = Node()
parent = weakref.proxy(root)
root.title = b"\xff".decode()
Path("title.txt").write_text(parent.title)
print("done")
