from pathlib import Path

store = Path("store")
store.mkdir()
for name in ("a.blob", "b.blob", "c.blob", "d.part"):
    (store / name).touch()

def orphans(manifests):
    referenced = set()
    for manifest in manifests:
        referenced.add(manifest["layer"])
    return sorted({path.name for path in store.glob("*.blob")} - referenced)

unused = orphans([{"layer": "a.blob"}, {"layers": ["b.blob"]}])
print("unreferenced:", unused)
for path in sorted(store.glob("*.part")):
    path.unlink(missing_ok=True)
print("done")
