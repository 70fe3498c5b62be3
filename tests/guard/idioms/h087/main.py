import sys

folder = {}["plugins"]
print(folder in sys.path)
sys.path.append("vendor")
print("done")
