import os
from functools import reduce
from tree import Node

config = Node({"sites": {"test": {"root": "sandbox"}, "live": {"root": "public"}}})
os.mkdir("sandbox")
os.mkdir("public")
arguments = ["deploy"]
_, stage = arguments
os.chdir(reduce(getattr, ["sites", stage, "root"], config))
print("done")
