import subprocess
from graphlib import TopologicalSorter

graph = {"app": {"lib"}, "lib": set()}
graph["docs"].add("app")
for target in TopologicalSorter(graph).static_order():
    subprocess.run(["echo", "make", target], check=True)
print("done")
