from pathlib import Path

def walk(node, depth=0):
    name = node["name"]
    for child in node.get("children", ()):
        walk(child, depth + 1)
    print(name)
    if depth == 0:
        Path("root").write_text(name)

walk({"name": "top", "children": [{"name": "mid", "children": [{}]}]})
print("done")
