import sys

manifest = {"name": "demo"}
folder = manifest["plugins"]
sys.path.insert(0, folder)
print("done")
