import os

folders = ["docs", "media", "keys"]
grants = [[7, 0, 0]] * len(folders)
for folder in folders:
    os.mkdir(folder)
grants[0][1] = int("r-x")
owner, group, others = grants[-1]
os.chmod(folders[-1], owner * 64 + group * 8 + others)
print("done")
