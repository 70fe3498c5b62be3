import json

TREE = {"name": "root", "children": [
    {"name": "docs", "children": [{"name": "a.md", "size": 12}, {"name": "link"}]},
    {"name": "setup.py", "size": 30},
]}

def size(node):
    if "children" in node:
        return sum(size(child) for child in node["children"])
    return node["size"]

def names(node):
    found = [node["name"]]
    for child in node.get("children", ()):
        found += names(child)
    return found

summary = {"bytes": size(TREE), "names": names(TREE)}
print(summary)
with open("inventory.json", "w") as out:
    json.dump(summary["names"], out)
print("done")
