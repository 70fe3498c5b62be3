from pathlib import Path

def weight(node):
    own = node["size"]
    return own + (weight(node["child"]) if "child" in node else 0)

tree = {}
for _ in range(60):
    tree = {"size": 1, "child": tree}
Path("du.txt").write_text("%d" % weight(tree))
print("done")
