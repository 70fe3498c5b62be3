from workspace import Workspace

with Workspace("scratch") as space:
    space.configure({"verbose": "1"})
    print("building in", space.root)
print("done")
