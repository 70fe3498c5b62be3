import os

def install(node, parent="."):
    path = os.path.join(parent, node["name"])
    os.mkdir(path)
    os.chmod(path, node["mode"])
    for child in node["children"]:
        install(child, path)

def size(node):
    return node.get("size", 0) + sum(map(size, node["children"]))

tree = {"name": "app", "mode": 0o755, "children": [{"name": "data", "mode": 0o700, "children": []}]}
tree["children"][0]["size"] += 4096
print("needs", size(tree), "bytes")
install(tree)
print("done")
